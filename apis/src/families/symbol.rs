//! From an exported symbol to the name that the user wrote.

macro_rules! in_clblast {
    ($($routine:ident)*) => { &[$(concat!("clblast::", stringify!($routine))),*] };
}

/// CLBlast exports its internals in the same namespace, so the C++ API is a list.
const CLBLAST_ROUTINES: &[&str] = in_clblast! {
    Amax Amin Asum Axpy AxpyBatched ClearCache Col2im Convgemm Copy Dot Dotc Dotu FillCache Gbmv
    Gemm GemmBatched GemmStridedBatched GemmTempBufferSize Gemv Ger Gerc Geru Had Hbmv Hemm Hemv
    Her Her2 Her2k Herk Hpmv Hpr Hpr2 Im2col Max Min Nrm2 Omatcopy OverrideParameters
    RetrieveParameters Rot Rotg Rotm Rotmg Sbmv Scal Spmv Spr Spr2 Sum Swap Symm Symv Syr Syr2
    Syr2k Syrk Tbmv Tbsv Tpmv Tpsv Trmm Trmv Trsm Trsv TuneCopy TuneInvert TunePad
    TunePadtranspose TuneTranspose TuneXaxpy TuneXdot TuneXgemm TuneXgemmDirect TuneXgemv
    TuneXger
};

/// Drops `_v2`, `_ptsz` and the like, so that all versions of a function have one name.
pub fn base_name(symbol: &str) -> &str {
    if let Some(mangled) = symbol.strip_prefix("_ZN7clblast") {
        return clblast_routine(mangled).unwrap_or(symbol);
    }
    // A few of HIP's functions are declared outside `extern "C"`.
    if let Some(name) = symbol.strip_prefix("_Z").and_then(source_name)
        && name.starts_with("hip")
    {
        return name;
    }
    let name = without_stream_suffix(symbol);
    if let Some(inner) = name.strip_prefix("__") {
        // From CUDA 13 on, `<<<...>>>` compiles to these two.
        if matches!(inner, "cudaLaunchKernel" | "cudaGetKernel") {
            return inner;
        }
        // Headers route some calls through a symbol for their release: `__nvJitLinkCreate_12_0`.
        return without_number(inner, "_")
            .and_then(|inner| without_number(inner, "_"))
            .unwrap_or(symbol);
    }
    without_number(name, "_v")
        .or_else(|| without_number(name, "R0").filter(|name| name.starts_with("hip")))
        .unwrap_or(name)
}

/// Drops the mark of the variants that use a default stream per thread.
pub fn without_stream_suffix(symbol: &str) -> &str {
    ["_ptsz", "_ptds", "_spt"].iter().find_map(|end| symbol.strip_suffix(end)).unwrap_or(symbol)
}

/// `name` without its last `mark` and the digits that follow it to the end.
fn without_number<'a>(name: &'a str, mark: &str) -> Option<&'a str> {
    let (rest, number) = name.rsplit_once(mark)?;
    (!number.is_empty() && number.bytes().all(|b| b.is_ascii_digit())).then_some(rest)
}

/// Reads the `4Gemm` of `4GemmIfEE...`.
fn source_name(mangled: &str) -> Option<&str> {
    let (length, rest) = mangled.split_at(mangled.find(|c: char| !c.is_ascii_digit())?);
    rest.get(..length.parse().ok()?)
}

fn clblast_routine(mangled: &str) -> Option<&'static str> {
    let name = source_name(mangled)?;
    CLBLAST_ROUTINES.iter().copied().find(|full| full.strip_prefix("clblast::") == Some(name))
}
