//! NCCL, and RCCL, which has the same functions.

use super::notation::{Table, create, release, rule};
use crate::handles::rule::{Also, Form, GroupOp, Kind, Life, Op, Quirk, Rule, Success};

static BUFFER: Kind = Kind::handle("buffer");
static COMMUNICATOR: Kind = Kind::handle("communicator").life(Life::Parent);
static REGISTRATION: Kind = Kind::handle("registration");
static WINDOW: Kind = Kind::handle("window");
static OPERATOR: Kind = Kind::handle("operator").form(Form::Int);

/// A non-blocking communicator answers `ncclInProgress` where another answers success.
const fn nccl(rule: Rule) -> Rule {
    rule.when(Success::ZeroOr(7))
}

const fn in_communicator(position: u8) -> Quirk {
    Quirk::Within(&COMMUNICATOR, position)
}

pub(super) static TABLE: Table = Table {
    rules: RULES,
    no_duty: &[("ncclResetDebugInit", "it is a setting")],
    is_complete: true,
};

#[rustfmt::skip]
static RULES: &[Rule] = &[
    // ncclCommFinalize and ncclCommRevoke leave the communicator to be destroyed.
    nccl(create(&COMMUNICATOR, 1, "ncclCommInitRank ncclCommInitRankConfig ncclCommInitRankScalable")),
    nccl(create(&COMMUNICATOR, 1, "ncclCommInitAll")).quirk(Quirk::Array(2)),
    nccl(create(&COMMUNICATOR, 4, "ncclCommSplit ncclCommShrink")).also(Also::DeliversLate),
    nccl(create(&COMMUNICATOR, 5, "ncclCommGrow")).also(Also::DeliversLate),
    nccl(release(&COMMUNICATOR, 1, "ncclCommDestroy ncclCommAbort")),
    nccl(create(&REGISTRATION, 4, "ncclCommRegister")).quirk(in_communicator(1)).also(Also::DeliversLate),
    nccl(release(&REGISTRATION, 2, "ncclCommDeregister")),
    nccl(create(&WINDOW, 4, "ncclCommWindowRegister")).quirk(in_communicator(1)).also(Also::DeliversLate),
    nccl(release(&WINDOW, 2, "ncclCommWindowDeregister")),
    create(&OPERATOR, 1, "ncclRedOpCreatePreMulSum").quirk(in_communicator(5)),
    release(&OPERATOR, 1, "ncclRedOpDestroy"),
    create(&BUFFER, 1, "ncclMemAlloc"),
    release(&BUFFER, 1, "ncclMemFree"),
    rule(Op::Group(GroupOp::Start), "ncclGroupStart"),
    rule(Op::Group(GroupOp::End), "ncclGroupEnd ncclGroupSimulateEnd"),
    rule(Op::Group(GroupOp::Poll), "ncclCommGetAsyncError"),
];
