//! AMD's libraries above HIP. The device memory that they take comes from their nested calls.

use super::notation::{Table, create, release};
use crate::handles::rule::{Form, Kind, Quirk, Rule};

/// A pointer on AMD and an int on NVIDIA. The low half is safe to read on both.
static HIPFFT_PLAN: Kind = Kind::handle("plan").form(Form::Int);
static ROCFFT_PLAN: Kind = Kind::handle("rocFFT plan");
static BUFFER: Kind = Kind::handle("buffer");
static DESCRIPTOR: Kind = Kind::handle("descriptor");
static INFO: Kind = Kind::handle("info object");
static BLAS: Kind = Kind::handle("rocBLAS handle");
static BLAS_LT: Kind = Kind::handle("hipBLASLt handle");
static SPARSE: Kind = Kind::handle("rocSPARSE handle");
static DNN: Kind = Kind::handle("MIOpen handle");
static FUSION_PLAN: Kind = Kind::handle("fusion plan");
static PROBLEM: Kind = Kind::handle("problem");
static SOLUTION: Kind = Kind::handle("solution");

pub(super) static TABLE: Table = Table {
    rules: RULES,
    no_duty: &[
        ("hipfftSetAutoAllocation", "it is a setting"),
        ("rocsparse_create_identity_permutation miopenInit", "it fills in what the caller has"),
        ("miopenCreateOp", "it is a part of its fusion plan"),
    ],
    is_complete: true,
};

#[rustfmt::skip]
static RULES: &[Rule] = &[
    create(&HIPFFT_PLAN, 1, "hipfftCreate hipfftPlan1d hipfftPlan2d hipfftPlan3d hipfftPlanMany"),
    release(&HIPFFT_PLAN, 1, "hipfftDestroy"),
    create(&BUFFER, 2, "hipfftXtMalloc"),
    release(&BUFFER, 1, "hipfftXtFree"),

    create(&ROCFFT_PLAN, 1, "rocfft_plan_create"),
    release(&ROCFFT_PLAN, 1, "rocfft_plan_destroy"),
    create(&DESCRIPTOR, 1, "rocfft_plan_description_create rocfft_field_create rocfft_brick_create"),
    release(&DESCRIPTOR, 1, "rocfft_plan_description_destroy rocfft_field_destroy rocfft_brick_destroy"),
    create(&INFO, 1, "rocfft_execution_info_create"),
    release(&INFO, 1, "rocfft_execution_info_destroy"),
    create(&BUFFER, 1, "rocfft_cache_serialize"),
    release(&BUFFER, 1, "rocfft_cache_buffer_free"),

    create(&BLAS, 1, "rocblas_create_handle"),
    release(&BLAS, 1, "rocblas_destroy_handle"),
    create(&BLAS_LT, 1, "hipblasLtCreate"),
    release(&BLAS_LT, 1, "hipblasLtDestroy"),
    create(&DESCRIPTOR, 1, "hipblasLtMatrixLayoutCreate hipblasLtMatmulDescCreate"),
    create(&DESCRIPTOR, 1, "hipblasLtMatmulPreferenceCreate hipblasLtMatrixTransformDescCreate"),
    release(&DESCRIPTOR, 1, "hipblasLtMatrixLayoutDestroy hipblasLtMatmulDescDestroy"),
    release(&DESCRIPTOR, 1, "hipblasLtMatmulPreferenceDestroy hipblasLtMatrixTransformDescDestroy"),

    create(&SPARSE, 1, "rocsparse_create_handle"),
    release(&SPARSE, 1, "rocsparse_destroy_handle"),
    create(&DESCRIPTOR, 1, "rocsparse_create_mat_descr rocsparse_create_hyb_mat rocsparse_create_spvec_descr"),
    create(&DESCRIPTOR, 1, "rocsparse_create_dnvec_descr rocsparse_create_dnmat_descr rocsparse_create_coo_descr"),
    create(&DESCRIPTOR, 1, "rocsparse_create_coo_aos_descr rocsparse_create_csr_descr rocsparse_create_csc_descr"),
    create(&DESCRIPTOR, 1, "rocsparse_create_bsr_descr rocsparse_create_ell_descr rocsparse_create_bell_descr"),
    create(&DESCRIPTOR, 1, "rocsparse_create_const_spvec_descr rocsparse_create_const_dnvec_descr"),
    create(&DESCRIPTOR, 1, "rocsparse_create_const_dnmat_descr rocsparse_create_const_coo_descr"),
    create(&DESCRIPTOR, 1, "rocsparse_create_const_csr_descr rocsparse_create_const_csc_descr rocsparse_create_const_bell_descr"),
    release(&DESCRIPTOR, 1, "rocsparse_destroy_mat_descr rocsparse_destroy_hyb_mat rocsparse_destroy_spvec_descr"),
    release(&DESCRIPTOR, 1, "rocsparse_destroy_dnvec_descr rocsparse_destroy_dnmat_descr rocsparse_destroy_spmat_descr"),
    create(&INFO, 1, "rocsparse_create_mat_info rocsparse_create_color_info"),
    release(&INFO, 1, "rocsparse_destroy_mat_info rocsparse_destroy_color_info"),

    create(&DNN, 1, "miopenCreate miopenCreateWithStream"),
    release(&DNN, 1, "miopenDestroy"),
    create(&DESCRIPTOR, 1, "miopenCreateTensorDescriptor miopenCreateSeqTensorDescriptor miopenCreateConvolutionDescriptor"),
    create(&DESCRIPTOR, 1, "miopenCreatePoolingDescriptor miopenCreateLRNDescriptor miopenCreateActivationDescriptor"),
    create(&DESCRIPTOR, 1, "miopenCreateRNNDescriptor miopenCreateCTCLossDescriptor miopenCreateDropoutDescriptor"),
    create(&DESCRIPTOR, 1, "miopenCreateReduceTensorDescriptor miopenCreateOperatorArgs miopenCreateFindOptions"),
    release(&DESCRIPTOR, 1, "miopenDestroyTensorDescriptor miopenDestroySeqTensorDescriptor miopenDestroyConvolutionDescriptor"),
    release(&DESCRIPTOR, 1, "miopenDestroyPoolingDescriptor miopenDestroyLRNDescriptor miopenDestroyActivationDescriptor"),
    release(&DESCRIPTOR, 1, "miopenDestroyRNNDescriptor miopenDestroyCTCLossDescriptor miopenDestroyDropoutDescriptor"),
    release(&DESCRIPTOR, 1, "miopenDestroyReduceTensorDescriptor miopenDestroyOperatorArgs miopenDestroyFindOptions"),
    create(&PROBLEM, 1, "miopenCreateConvProblem miopenCreateActivationProblem miopenCreateBiasProblem"),
    create(&PROBLEM, 1, "miopenCreateMhaProblem miopenCreateSoftmaxProblem miopenCreateBatchnormProblem"),
    release(&PROBLEM, 1, "miopenDestroyProblem"),
    create(&SOLUTION, 1, "miopenLoadSolution"),
    create(&SOLUTION, 4, "miopenFindSolutions").quirk(Quirk::ArrayCountedAt(5)),
    release(&SOLUTION, 1, "miopenDestroySolution"),
    create(&FUSION_PLAN, 1, "miopenCreateFusionPlan"),
    release(&FUSION_PLAN, 1, "miopenDestroyFusionPlan"),
];
