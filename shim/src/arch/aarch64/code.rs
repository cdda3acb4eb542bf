//! Reads ahead in the program's machine code.

const MOST_INSTRUCTIONS: usize = 128;

/// The `width` bits of an instruction from bit `first` on, as a signed number.
fn signed(instruction: u32, first: u32, width: u32) -> isize {
    ((instruction << (32 - first - width)) as i32 >> (32 - width)) as isize
}

/// The address of a global word that the code at `start` may read before it calls, returns or
/// writes a global. `read` gives the bytes at an address.
pub fn first_global_read(start: usize, read: impl Fn(usize) -> Option<[u8; 4]>) -> Option<usize> {
    // Each path has the addresses that its registers are known to hold.
    let mut paths = vec![(start, [None::<usize>; 32])];
    for _ in 0..MOST_INSTRUCTIONS {
        let (at, mut known) = paths.pop()?;
        let Some(code) = read(at).map(u32::from_le_bytes) else { continue };
        let (to, base) = (code as usize % 32, known[(code >> 5) as usize % 32]);
        let offset = (code >> 10) as usize % 4096;
        let target = |first, width| at.wrapping_add_signed(4 * signed(code, first, width));
        let is = |mask: u32, bits: u32| code & mask == bits;
        let (is_adrp, is_add) = (is(0x9f00_0000, 0x9000_0000), is(0xffc0_0000, 0x9100_0000));
        let (is_ldr, is_str) = (is(0xffc0_0000, 0xf940_0000), is(0x3fc0_0000, 0x3900_0000));
        let (is_b, is_bl) = (is(0xfc00_0000, 0x1400_0000), is(0xfc00_0000, 0x9400_0000));
        let is_b_cond_or_cbz = is(0xff00_0000, 0x5400_0000) || is(0x7e00_0000, 0x3400_0000);
        let is_br_blr_or_ret = is(0xfe00_0000, 0xd600_0000);
        if let Some(base) = base.filter(|_| is_ldr) {
            return Some(base + 8 * offset);
        } else if is_bl || is_br_blr_or_ret || (is_str && base.is_some()) {
            continue;
        } else if is_b {
            paths.push((target(0, 26), known));
            continue;
        } else if is_b_cond_or_cbz {
            paths.push((target(5, 19), known));
        } else if is_adrp {
            let pages = signed(code, 5, 19) << 2 | (code >> 29) as isize & 3;
            known[to] = Some((at & !0xfff).wrapping_add_signed(pages << 12));
        } else {
            known[to] = base.filter(|_| is_add).map(|base| base + offset);
        }
        paths.push((at + 4, known));
    }
    None
}
