//! NVIDIA's image and video libraries: NPP, nvJPEG, NVDEC and NVENC.

use super::cuda::MEMORY;
use super::notation::{Table, create, made, release, returns, rule};
use crate::Resource::Device;
use crate::handles::rule::size::Size;
use crate::handles::rule::{Kind, Life, Op, Place, Quirk, Rule, Success};

static JPEG: Kind = Kind::handle("nvJPEG handle");
static STATE: Kind = Kind::handle("state");
static DESCRIPTOR: Kind = Kind::handle("descriptor");
static BUFFER: Kind = Kind::handle("buffer");
static JPEG_DECODER: Kind = Kind::handle("decoder");
static DECODER: Kind = Kind::handle("decoder").life(Life::Parent);
static FRAME: Kind = Kind::handle("frame mapping");
static PARSER: Kind = Kind::handle("parser");
static SOURCE: Kind = Kind::handle("source");
static LOCK: Kind = Kind::handle("lock");
static ENCODER: Kind = Kind::handle("encoder").life(Life::Parent);
static REGISTRATION: Kind = Kind::handle("registration");
static INPUT: Kind = Kind::handle("input mapping");

const fn signal(element_bytes: u8, names: &'static str) -> Rule {
    returns(&MEMORY, names).bytes(Device, Size::Elements(1, element_bytes))
}

/// NVENC leaves an object in a field of its parameters. It ends with the encoder.
const fn in_encoder(kind: &'static Kind, offset: u8, names: &'static str) -> Rule {
    rule(Op::Create(made(kind, Place::Field(2, offset))), names).quirk(Quirk::Within(&ENCODER, 1))
}

pub(super) static TABLE: Table = Table {
    rules: RULES,
    no_duty: &[
        ("Init PreAllocate", "it sets up what the caller has"),
        ("nvjpegStateAttach", "it is a setting"),
        ("nppiMorph", "opening and closing are filters"),
        ("NvEncodeAPICreateInstance", "it fills in the caller's table of functions"),
    ],
    is_complete: true,
};

#[rustfmt::skip]
static RULES: &[Rule] = &[
    returns(&MEMORY, "nppiMalloc_8u_C1 nppiMalloc_8u_C2 nppiMalloc_8u_C3 nppiMalloc_8u_C4 \
        nppiMalloc_16u_C1 nppiMalloc_16u_C2 nppiMalloc_16u_C3 nppiMalloc_16u_C4 \
        nppiMalloc_16s_C1 nppiMalloc_16s_C2 nppiMalloc_16s_C4 \
        nppiMalloc_16sc_C1 nppiMalloc_16sc_C2 nppiMalloc_16sc_C3 nppiMalloc_16sc_C4 \
        nppiMalloc_32s_C1 nppiMalloc_32s_C3 nppiMalloc_32s_C4 \
        nppiMalloc_32sc_C1 nppiMalloc_32sc_C2 nppiMalloc_32sc_C3 nppiMalloc_32sc_C4 \
        nppiMalloc_32f_C1 nppiMalloc_32f_C2 nppiMalloc_32f_C3 nppiMalloc_32f_C4 \
        nppiMalloc_32fc_C1 nppiMalloc_32fc_C2 nppiMalloc_32fc_C3 nppiMalloc_32fc_C4").bytes(Device, Size::Step),
    signal(1, "nppsMalloc_8u nppsMalloc_8s"),
    signal(2, "nppsMalloc_16u nppsMalloc_16s"),
    signal(4, "nppsMalloc_16sc nppsMalloc_32u nppsMalloc_32s nppsMalloc_32f"),
    signal(8, "nppsMalloc_32sc nppsMalloc_32fc nppsMalloc_64s nppsMalloc_64f"),
    signal(16, "nppsMalloc_64sc nppsMalloc_64fc"),
    release(&MEMORY, 1, "nppiFree nppsFree").when(Success::Always),

    create(&JPEG, 1, "nvjpegCreateSimple"),
    create(&JPEG, 3, "nvjpegCreate"),
    create(&JPEG, 5, "nvjpegCreateEx nvjpegCreateExV2"),
    release(&JPEG, 1, "nvjpegDestroy"),
    create(&STATE, 2, "nvjpegJpegStateCreate nvjpegEncoderStateCreate nvjpegEncoderStateCreateWithBackend nvjpegJpegStreamCreate"),
    create(&STATE, 3, "nvjpegDecoderStateCreate"),
    release(&STATE, 1, "nvjpegJpegStateDestroy nvjpegEncoderStateDestroy nvjpegJpegStreamDestroy"),
    create(&DESCRIPTOR, 2, "nvjpegEncoderParamsCreate nvjpegDecodeParamsCreate"),
    release(&DESCRIPTOR, 1, "nvjpegEncoderParamsDestroy nvjpegDecodeParamsDestroy"),
    create(&BUFFER, 3, "nvjpegBufferPinnedCreate nvjpegBufferPinnedCreateV2 nvjpegBufferDeviceCreate nvjpegBufferDeviceCreateV2"),
    release(&BUFFER, 1, "nvjpegBufferPinnedDestroy nvjpegBufferDeviceDestroy"),
    create(&JPEG_DECODER, 3, "nvjpegDecoderCreate"),
    release(&JPEG_DECODER, 1, "nvjpegDecoderDestroy"),

    create(&DECODER, 1, "cuvidCreateDecoder"),
    release(&DECODER, 1, "cuvidDestroyDecoder"),
    create(&FRAME, 3, "cuvidMapVideoFrame64").quirk(Quirk::Within(&DECODER, 1)),
    release(&FRAME, 2, "cuvidUnmapVideoFrame64"),
    create(&PARSER, 1, "cuvidCreateVideoParser"),
    release(&PARSER, 1, "cuvidDestroyVideoParser"),
    create(&SOURCE, 1, "cuvidCreateVideoSource cuvidCreateVideoSourceW"),
    release(&SOURCE, 1, "cuvidDestroyVideoSource"),
    create(&LOCK, 1, "cuvidCtxLockCreate"),
    release(&LOCK, 1, "cuvidCtxLockDestroy"),

    create(&ENCODER, 2, "nvEncOpenEncodeSessionEx"),
    create(&ENCODER, 3, "nvEncOpenEncodeSession"),
    release(&ENCODER, 1, "nvEncDestroyEncoder"),
    in_encoder(&BUFFER, 24, "nvEncCreateInputBuffer"),
    in_encoder(&BUFFER, 16, "nvEncCreateBitstreamBuffer"),
    in_encoder(&BUFFER, 8, "nvEncCreateMVBuffer"),
    release(&BUFFER, 2, "nvEncDestroyInputBuffer nvEncDestroyBitstreamBuffer nvEncDestroyMVBuffer"),
    in_encoder(&REGISTRATION, 32, "nvEncRegisterResource"),
    release(&REGISTRATION, 2, "nvEncUnregisterResource"),
    in_encoder(&INPUT, 24, "nvEncMapInputResource"),
    release(&INPUT, 2, "nvEncUnmapInputResource"),
];
