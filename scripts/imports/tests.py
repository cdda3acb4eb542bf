"""Runs scripts/check-imports on small trees with planted faults."""

import subprocess
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parent.parent / "check-imports"
CLEAN = (0, "")


def check(files: dict[str, str]) -> tuple[int, str]:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        done = subprocess.run(
            [SCRIPT, "."], cwd=folder, capture_output=True, text=True, check=False
        )
    return done.returncode, done.stdout + done.stderr


def check_b(text: str, root: str = "") -> tuple[int, str]:
    """`a` uses `b`, so it is a circle if `text`, which is `b`, uses `a`."""
    return check(
        {
            "lib.rs": f"mod a; mod b; {root}",
            "a.rs": "use crate::b::B;\npub struct A;\npub fn f() {}",
            "b.rs": f"pub struct B;\n{text}",
        }
    )


class Paths(unittest.TestCase):
    def test_a_circle_is_named_edge_by_edge(self) -> None:
        expected = (
            "A circle of 2 files: a.rs, b.rs\n"
            "  a.rs:1 uses B of b.rs\n"
            "  b.rs:4 uses A of a.rs (also f)\n"
        )
        self.assertEqual(check_b("/*\n*/\nuse crate::a::{A, f};"), (1, expected))

    def test_every_way_to_name_an_item_is_seen(self) -> None:
        for text in [
            "use crate::{a::{self, A as Other,}, b};",
            "use super::a::A as _;",
            "fn g() { crate::a::f() }",
            "fn g() { self::super::a::f() }",
            "fn g() { use crate::a::f; }",
            "use crate::a; fn g() { a::f() }",
            "use crate::a::{self as other}; fn g() { other::f() }",
            "use crate::a::*; fn g() { f() }",
            "pub use crate::a::A; fn g(_: *const A) {}",
            "macro_rules! m { () => { $crate::a::f() } }",
            'global_asm!("call {}", sym crate::a::f);',
            "mod inner { fn g() { super::super::a::f() } }",
            "#[arg(default_value_t = crate::a::f())] struct C;",
            "struct C(pub (crate::a::A, u8));",
            "fn g<'x>(_: &'x u8) { h('\"', '\\''); crate::a::f(); h('\"') }",
            "#[cfg(not(test))] use crate::a::A;",
            "#[cfg(test)] mod tests {} use crate::a::A;",
            "#[cfg(test)] fn t() {} use crate::a::A;",
            "fn g() { crate::a::MADE_BY_A_MACRO }",
        ]:
            with self.subTest(text):
                code, output = check_b(text)
                self.assertEqual(code, 1)
                self.assertRegex(output, r"b\.rs:2 uses \w+ of a\.rs")

    def test_what_is_no_use_is_ignored(self) -> None:
        for text in [
            "",
            "// crate::a::A\n/// [`crate::a::A`]\n/* /* */ crate::a::A */",
            'const S: [&str; 2] = ["\\" crate::a::A", r#"" crate::a::A"#];',
            "#[cfg(test)] mod tests { use crate::a::A; }",
            "#[cfg(all(test, unix))] pub mod tests { mod inner { use crate::a::A; } }",
            "#[cfg(test)] use crate::a::{A, f};",
            "pub use crate::a::{A, f};",
            "pub use crate::a::f; fn g(f: B) { f.f() }",
            "use other_crate::a::A;",
            "pub(in crate::a) fn g() {}",
            "macro_rules! m { ($name:ident) => { $crate::a::$name } }",
        ]:
            with self.subTest(text):
                self.assertEqual(check_b(text), CLEAN)

    def test_re_exports_lead_to_the_defining_file(self) -> None:
        for root in ["pub use a::A;", "pub use a::*; pub use b::*;", "pub(crate) use self::a::A;"]:
            with self.subTest(root):
                output = check_b("use crate::A;", root)[1]
                self.assertIn("2 files: a.rs, b.rs\n", output)
                self.assertIn("b.rs:2 uses A of a.rs", output)


class Levels(unittest.TestCase):
    def test_a_parent_may_not_both_serve_and_use_a_child(self) -> None:
        for shared, use in [("struct S;", "use super::S;"), ("macro_rules! m {}", "m!();")]:
            files = {"lib.rs": "mod p;", "p/c.rs": f"{use} pub fn f() {{}}"}
            self.assertEqual(check({**files, "p/mod.rs": f"{shared} mod c; pub use c::f;"}), CLEAN)
            output = check({**files, "p/mod.rs": f"{shared} mod c; fn g() {{ c::f() }}"})[1]
            self.assertIn("A circle of 2 files: p/c.rs, p/mod.rs", output)

    def test_folders_form_a_circle_where_no_files_do(self) -> None:
        files = {
            "main.rs": "mod p;",
            "p.rs": "mod a; mod b;",
            "p/a/mod.rs": "mod w; mod x;",
            "p/a/w.rs": "pub struct W;",
            "p/a/x.rs": "use crate::p::b::y::Y;",
            "p/b/mod.rs": "mod y; mod z;",
            "p/b/y.rs": "pub struct Y;",
            "p/b/z.rs": "use crate::p::a::w::W;",
        }
        expected = (
            "A circle of 2 modules: p::a, p::b\n"
            "  p/a/x.rs:1 uses Y of p/b/y.rs\n"
            "  p/b/z.rs:1 uses W of p/a/w.rs\n"
        )
        self.assertEqual(check(files), (1, expected))

    def test_a_path_attribute_is_followed_and_a_test_file_is_not(self) -> None:
        files = {"h/mod.rs": "use crate::M; pub struct H;"}
        root = '#[path = "../h/mod.rs"] mod h; use h::H; struct M;'
        self.assertIn("h/mod.rs:1 uses M of t/main.rs", check({**files, "t/main.rs": root})[1])
        self.assertEqual(check({**files, "t/main.rs": f"#[cfg(test)] {root}"}), CLEAN)

    def test_two_processors_folders_never_meet(self) -> None:
        def check_arch(shared: str) -> tuple[int, str]:
            root = "mod shared;"
            files = {"shared.rs": f"pub struct S; {shared}"}
            for arch in ["aarch64", "x86_64"]:
                only = f'#[cfg(target_arch = "{arch}")]'
                root += f"{only} mod {arch}; {only} pub use {arch}::*;"
                files[f"{arch}/mod.rs"] = "pub mod entry;"
                files[f"{arch}/entry.rs"] = "use crate::shared::S; fn f() { crate::entry::f() }"
            return check({**files, "lib.rs": root})

        self.assertEqual(check_arch(""), CLEAN)
        output = check_arch("use crate::entry::f;")[1]
        self.assertIn("3 files: aarch64/entry.rs, shared.rs, x86_64/entry.rs", output)

    def test_c_files_that_call_each_other(self) -> None:
        def check_c(b: str) -> tuple[int, str]:
            a = "int *a(int x,\n       int y) {\n    return b();\n}"
            return check({"cuda_stubs/d/a.c": a, "cuda_stubs/d/b.c": b})

        output = check_c("int b(void) { return *a(1, 2); }")[1]
        self.assertIn("cuda_stubs/d/a.c:3 uses b of cuda_stubs/d/b.c", output)
        self.assertIn("cuda_stubs/d/b.c:1 uses a of cuda_stubs/d/a.c", output)
        self.assertEqual(check_c('int b(void) { /* a() */ return t.a("a()") + p->a(); }'), CLEAN)
        self.assertEqual(check_c("static int a(void) {}\nint b(void) { return a(); }"), CLEAN)

    def test_what_cannot_be_read_does_not_pass(self) -> None:
        self.assertEqual(check({}), (2, "check-imports: . has no source files\n"))
        self.assertEqual(check({"lib.rs": "mod absent;"})[0], 2)


class Floors(unittest.TestCase):
    def check(self, *floors: str, manual: str | None = None, b: str = "") -> tuple[int, str]:
        block = ["```text", "Floors", *floors, "```"]
        return check(
            {
                "src/lib.rs": "".join(f"//! {line}\n" for line in block) + "mod a; mod b; mod c;",
                "src/a.rs": "use crate::b::B;",
                "src/b.rs": f"pub struct B; {b}",
                "src/c.rs": "",
                "docs/architecture.md": "\n".join(block) if manual is None else manual,
            }
        )

    def test_modules_may_use_lower_floors(self) -> None:
        self.assertEqual(self.check("a, c  the top, and more", "b     the ground"), CLEAN)

    def test_the_same_floor_a_higher_one_and_the_root_are_barred(self) -> None:
        expected = (1, "src/a.rs:1 uses B of src/b.rs, but b is not below a\n")
        self.assertEqual(self.check("a, b, c  all"), expected)
        self.assertEqual(self.check("b  top", "a, c  ground"), expected)
        output = self.check("a, c  top", "b  ground", b="use crate::ROOT;")[1]
        self.assertIn("crate is not below b", output)

    def test_the_list_is_of_the_modules_and_no_others(self) -> None:
        expected = (
            "src/lib.rs: the floors list b more than once\n"
            "src/lib.rs: c is on no floor\n"
            "src/lib.rs: the floors list d, which is no module\n"
        )
        self.assertEqual(self.check("a, d  top", "b  middle", "b  ground"), (1, expected))

    def test_the_manual_has_the_same_block(self) -> None:
        other = "```text\nFloors\na, c  top\nb  cellar\n```"
        code, output = self.check("a, c  top", "b  ground", manual=other)
        self.assertEqual(code, 1)
        self.assertIn("not in docs/architecture.md", output)
