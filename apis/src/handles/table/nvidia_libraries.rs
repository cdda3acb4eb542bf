//! NVIDIA's maths libraries above the runtime. Their handles outlive a reset of the device.
//!
//! The device memory that they take comes from their nested calls to the driver.

use super::cuda::MEMORY;
use super::notation::{Table, create, release, release_at};
use crate::Resource::Device;
use crate::handles::rule::size::Size;
use crate::handles::rule::{Form, Kind, Rule};

// Making one library's handle may make another's, and the two must not be counted as one type.
static BLAS: Kind = Kind::handle("handle");
static BLAS_LT: Kind = Kind::handle("cuBLASLt handle");
static SOLVER: Kind = Kind::handle("cuSOLVER handle");
static SPARSE: Kind = Kind::handle("cuSPARSE handle");
static DNN: Kind = Kind::handle("cuDNN handle");
static TENSOR: Kind = Kind::handle("cuTENSOR handle");
// Pointers differ between live objects, so one kind serves all libraries that use the same noun.
static DESCRIPTOR: Kind = Kind::handle("descriptor");
static INFO: Kind = Kind::handle("info object");
static PLAN: Kind = Kind::handle("plan");
static FFT_PLAN: Kind = Kind::handle("plan").form(Form::Int);
static BUFFER: Kind = Kind::handle("buffer");
static GENERATOR: Kind = Kind::handle("generator");
static DISTRIBUTION: Kind = Kind::handle("distribution");
static PROGRAM: Kind = Kind::handle("program");
static LINKER: Kind = Kind::handle("linker");

pub(super) static TABLE: Table = Table {
    rules: RULES,
    no_duty: &[
        ("cufftSetAutoAllocation LoggerOpenFile EnableFallback", "it is a setting"),
        ("nvrtcGetPCHCreateStatus ReserveSpaceSize", "it only asks"),
        ("cusparseCreateIdentityPermutation Init", "it fills in what the caller has"),
    ],
    is_complete: true,
};

#[rustfmt::skip]
static RULES: &[Rule] = &[
    // cufftMakePlan* only configures a plan that cufftCreate made.
    create(&FFT_PLAN, 1, "cufftCreate cufftPlan1d cufftPlan2d cufftPlan3d cufftPlanMany"),
    release(&FFT_PLAN, 1, "cufftDestroy"),
    create(&BUFFER, 2, "cufftXtMalloc"),
    release(&BUFFER, 1, "cufftXtFree"),

    create(&BLAS, 1, "cublasCreate cublasXtCreate"),
    release(&BLAS, 1, "cublasDestroy cublasXtDestroy"),
    create(&BLAS_LT, 1, "cublasLtCreate"),
    release(&BLAS_LT, 1, "cublasLtDestroy"),
    create(&MEMORY, 3, "cublasAlloc").bytes(Device, Size::Product32(1, 2)),
    release(&MEMORY, 1, "cublasFree"),
    create(&DESCRIPTOR, 1, "cublasLtMatrixLayoutCreate cublasLtMatmulDescCreate cublasLtMatmulPreferenceCreate"),
    create(&DESCRIPTOR, 1, "cublasLtMatrixTransformDescCreate cublasLtEmulationDescCreate"),
    release(&DESCRIPTOR, 1, "cublasLtMatrixLayoutDestroy cublasLtMatmulDescDestroy cublasLtMatmulPreferenceDestroy"),
    release(&DESCRIPTOR, 1, "cublasLtMatrixTransformDescDestroy cublasLtEmulationDescDestroy"),
    create(&DESCRIPTOR, 1, "cublasLtGroupedMatrixLayoutCreate"),

    create(&SOLVER, 1, "cusolverDnCreate cusolverSpCreate cusolverRfCreate cusolverMgCreate"),
    release(&SOLVER, 1, "cusolverDnDestroy cusolverSpDestroy cusolverRfDestroy cusolverMgDestroy"),
    create(&INFO, 1, "cusolverDnCreateSyevjInfo cusolverDnCreateGesvdjInfo cusolverDnCreateParams"),
    release(&INFO, 1, "cusolverDnDestroySyevjInfo cusolverDnDestroyGesvdjInfo cusolverDnDestroyParams"),
    create(&INFO, 1, "cusolverDnIRSParamsCreate cusolverDnIRSInfosCreate"),
    release(&INFO, 1, "cusolverDnIRSParamsDestroy cusolverDnIRSInfosDestroy"),
    create(&INFO, 1, "cusolverSpCreateCsrqrInfo cusolverSpCreateCsrqrInfoHost cusolverSpCreateCsrluInfoHost"),
    create(&INFO, 1, "cusolverSpCreateCsrcholInfo cusolverSpCreateCsrcholInfoHost"),
    release(&INFO, 1, "cusolverSpDestroyCsrqrInfo cusolverSpDestroyCsrqrInfoHost cusolverSpDestroyCsrluInfoHost"),
    release(&INFO, 1, "cusolverSpDestroyCsrcholInfo cusolverSpDestroyCsrcholInfoHost"),
    create(&DESCRIPTOR, 1, "cusolverMgCreateDeviceGrid cusolverMgCreateMatrixDesc"),
    release(&DESCRIPTOR, 1, "cusolverMgDestroyGrid cusolverMgDestroyMatrixDesc"),

    create(&SPARSE, 1, "cusparseCreate"),
    release(&SPARSE, 1, "cusparseDestroy"),
    create(&DESCRIPTOR, 1, "cusparseCreateMatDescr cusparseCreateSpVec cusparseCreateDnVec cusparseCreateDnMat"),
    release(&DESCRIPTOR, 1, "cusparseDestroyMatDescr cusparseDestroySpVec cusparseDestroyDnVec cusparseDestroyDnMat"),
    create(&DESCRIPTOR, 1, "cusparseCreateConstSpVec cusparseCreateConstDnVec cusparseCreateConstDnMat"),
    create(&DESCRIPTOR, 1, "cusparseCreateCsr cusparseCreateCsc cusparseCreateBsr cusparseCreateCoo cusparseCreateCooAoS"),
    create(&DESCRIPTOR, 1, "cusparseCreateConstCsr cusparseCreateConstCsc cusparseCreateConstBsr cusparseCreateConstCoo"),
    create(&DESCRIPTOR, 1, "cusparseCreateBlockedEll cusparseCreateConstBlockedEll"),
    create(&DESCRIPTOR, 1, "cusparseCreateSlicedEll cusparseCreateConstSlicedEll"),
    release(&DESCRIPTOR, 1, "cusparseDestroySpMat"),
    create(&DESCRIPTOR, 1, "cusparseSpSV_createDescr cusparseSpSM_createDescr cusparseSpGEMM_createDescr"),
    release(&DESCRIPTOR, 1, "cusparseSpSV_destroyDescr cusparseSpSM_destroyDescr cusparseSpGEMM_destroyDescr"),
    create(&DESCRIPTOR, 2, "cusparseSpMVOp_createDescr"),
    release(&DESCRIPTOR, 1, "cusparseSpMVOp_destroyDescr"),
    create(&PLAN, 2, "cusparseSpMMOp_createPlan"),
    create(&PLAN, 3, "cusparseSpMVOp_createPlan"),
    release(&PLAN, 1, "cusparseSpMMOp_destroyPlan cusparseSpMVOp_destroyPlan"),
    create(&INFO, 1, "cusparseCreateCsric02Info cusparseCreateBsric02Info cusparseCreateCsrilu02Info"),
    create(&INFO, 1, "cusparseCreateBsrilu02Info cusparseCreateBsrsv2Info cusparseCreateBsrsm2Info"),
    create(&INFO, 1, "cusparseCreateCsru2csrInfo cusparseCreateColorInfo cusparseCreatePruneInfo cusparseCreateCsrsv2Info"),
    create(&INFO, 1, "cusparseCreateCsrsm2Info cusparseCreateCsrgemm2Info"),
    release(&INFO, 1, "cusparseDestroyCsric02Info cusparseDestroyBsric02Info cusparseDestroyCsrilu02Info"),
    release(&INFO, 1, "cusparseDestroyBsrilu02Info cusparseDestroyBsrsv2Info cusparseDestroyBsrsm2Info"),
    release(&INFO, 1, "cusparseDestroyCsru2csrInfo cusparseDestroyColorInfo cusparseDestroyPruneInfo"),
    release(&INFO, 1, "cusparseDestroyCsrsv2Info cusparseDestroyCsrsm2Info cusparseDestroyCsrgemm2Info"),

    create(&GENERATOR, 1, "curandCreateGenerator curandCreateGeneratorHost"),
    release(&GENERATOR, 1, "curandDestroyGenerator"),
    // The double before it takes no integer register.
    create(&DISTRIBUTION, 1, "curandCreatePoissonDistribution"),
    release(&DISTRIBUTION, 1, "curandDestroyDistribution"),

    create(&DNN, 1, "cudnnCreate"),
    release(&DNN, 1, "cudnnDestroy"),
    create(&DESCRIPTOR, 1, "cudnnCreateTensorDescriptor cudnnCreateTensorTransformDescriptor cudnnCreateOpTensorDescriptor"),
    create(&DESCRIPTOR, 1, "cudnnCreateReduceTensorDescriptor cudnnCreateFilterDescriptor cudnnCreatePoolingDescriptor"),
    create(&DESCRIPTOR, 1, "cudnnCreateActivationDescriptor cudnnCreateLRNDescriptor cudnnCreateSpatialTransformerDescriptor"),
    create(&DESCRIPTOR, 1, "cudnnCreateDropoutDescriptor cudnnCreateRNNDescriptor cudnnCreateRNNDataDescriptor"),
    create(&DESCRIPTOR, 1, "cudnnCreateSeqDataDescriptor cudnnCreateAttnDescriptor cudnnCreateCTCLossDescriptor"),
    create(&DESCRIPTOR, 1, "cudnnCreateConvolutionDescriptor cudnnCreateAlgorithmDescriptor"),
    release(&DESCRIPTOR, 1, "cudnnDestroyTensorDescriptor cudnnDestroyTensorTransformDescriptor cudnnDestroyOpTensorDescriptor"),
    release(&DESCRIPTOR, 1, "cudnnDestroyReduceTensorDescriptor cudnnDestroyFilterDescriptor cudnnDestroyPoolingDescriptor"),
    release(&DESCRIPTOR, 1, "cudnnDestroyActivationDescriptor cudnnDestroyLRNDescriptor cudnnDestroySpatialTransformerDescriptor"),
    release(&DESCRIPTOR, 1, "cudnnDestroyDropoutDescriptor cudnnDestroyRNNDescriptor cudnnDestroyRNNDataDescriptor"),
    release(&DESCRIPTOR, 1, "cudnnDestroySeqDataDescriptor cudnnDestroyAttnDescriptor cudnnDestroyCTCLossDescriptor"),
    release(&DESCRIPTOR, 1, "cudnnDestroyConvolutionDescriptor cudnnDestroyAlgorithmDescriptor"),
    create(&DESCRIPTOR, 1, "cudnnCreateFusedOpsConstParamPack cudnnCreateFusedOpsVariantParamPack"),
    release(&DESCRIPTOR, 1, "cudnnDestroyFusedOpsConstParamPack cudnnDestroyFusedOpsVariantParamPack"),
    create(&DESCRIPTOR, 2, "cudnnBackendCreateDescriptor"),
    release(&DESCRIPTOR, 1, "cudnnBackendDestroyDescriptor"),
    create(&PLAN, 1, "cudnnCreateFusedOpsPlan"),
    create(&PLAN, 4, "cudnnCreatePersistentRNNPlan"),
    release(&PLAN, 1, "cudnnDestroyFusedOpsPlan cudnnDestroyPersistentRNNPlan"),

    create(&PROGRAM, 1, "nvrtcCreateProgram"),
    release_at(&PROGRAM, "nvrtcDestroyProgram"),
    create(&LINKER, 1, "nvJitLinkCreate"),
    release_at(&LINKER, "nvJitLinkDestroy"),

    create(&TENSOR, 1, "cutensorCreate cutensorMgCreate"),
    release(&TENSOR, 1, "cutensorDestroy cutensorMgDestroy"),
    create(&DESCRIPTOR, 2, "cutensorCreateTensorDescriptor cutensorCreateBlockSparseTensorDescriptor cutensorCreatePlanPreference"),
    create(&DESCRIPTOR, 2, "cutensorCreateElementwiseBinary cutensorCreateElementwiseTrinary cutensorCreatePermutation"),
    create(&DESCRIPTOR, 2, "cutensorCreateContraction cutensorCreateContractionTrinary cutensorCreateBlockSparseContraction"),
    create(&DESCRIPTOR, 2, "cutensorCreateReduction cutensorMgCreateTensorDescriptor cutensorMgCreateCopyDescriptor"),
    create(&DESCRIPTOR, 2, "cutensorMgCreateContractionFind cutensorMgCreateContractionDescriptor"),
    release(&DESCRIPTOR, 1, "cutensorDestroyTensorDescriptor cutensorDestroyBlockSparseTensorDescriptor cutensorDestroyPlanPreference"),
    release(&DESCRIPTOR, 1, "cutensorDestroyOperationDescriptor cutensorMgDestroyTensorDescriptor cutensorMgDestroyCopyDescriptor"),
    release(&DESCRIPTOR, 1, "cutensorMgDestroyContractionFind cutensorMgDestroyContractionDescriptor"),
    create(&PLAN, 2, "cutensorCreatePlan cutensorMgCreateCopyPlan cutensorMgCreateContractionPlan"),
    release(&PLAN, 1, "cutensorDestroyPlan cutensorMgDestroyCopyPlan cutensorMgDestroyContractionPlan"),
];
