//! Duties with no object: calls that another call must follow. They are checked by their counts.

pub struct Bracket {
    /// Functions, with spaces between them.
    pub opens: &'static str,
    pub closes: &'static str,
    /// Whether one that stays open goes on collecting the calls that follow it.
    pub collects: bool,
}

const fn pair(opens: &'static str, closes: &'static str) -> Bracket {
    Bracket { opens, closes, collects: false }
}

const fn collecting(opens: &'static str, closes: &'static str) -> Bracket {
    Bracket { opens, closes, collects: true }
}

#[rustfmt::skip]
pub static BRACKETS: &[Bracket] = &[
    collecting(
        "cudaStreamBeginCapture cudaStreamBeginCaptureToGraph cudaStreamBeginRecaptureToGraph \
         cuStreamBeginCapture cuStreamBeginCaptureToGraph cuStreamBeginRecaptureToGraph",
        "cudaStreamEndCapture cuStreamEndCapture",
    ),
    collecting("cuStreamBeginCaptureToCig", "cuStreamEndCaptureToCig"),
    collecting("hipStreamBeginCapture hipStreamBeginCaptureToGraph", "hipStreamEndCapture"),
    collecting("ncclGroupStart", "ncclGroupEnd ncclGroupSimulateEnd"),
    pair("cuCtxPushCurrent", "cuCtxPopCurrent"),
    pair("hipCtxPushCurrent", "hipCtxPopCurrent"),
    pair("nvmlInit nvmlInitWithFlags", "nvmlShutdown"),
    pair("cuvidCtxLock", "cuvidCtxUnlock"),
    pair("nvEncLockBitstream", "nvEncUnlockBitstream"),
    pair("nvEncLockInputBuffer", "nvEncUnlockInputBuffer"),
    pair("nvEncRegisterAsyncEvent", "nvEncUnregisterAsyncEvent"),
    pair("clEnqueueAcquireGLObjects", "clEnqueueReleaseGLObjects"),
    pair("clEnqueueAcquireEGLObjectsKHR", "clEnqueueReleaseEGLObjectsKHR"),
    pair("clEnqueueAcquireExternalMemObjectsKHR", "clEnqueueReleaseExternalMemObjectsKHR"),
    pair("clEnqueueAcquireGrallocObjectsIMG", "clEnqueueReleaseGrallocObjectsIMG"),
    pair(
        "__tgt_target_data_begin_mapper __tgt_target_data_begin_nowait_mapper",
        "__tgt_target_data_end_mapper __tgt_target_data_end_nowait_mapper",
    ),
];

impl Bracket {
    pub fn has(&self, api: &str) -> bool {
        self.opens.split(' ').chain(self.closes.split(' ')).any(|name| name == api)
    }
}
