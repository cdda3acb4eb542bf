//! Vulkan's device memory, its plain pairs and what its pools hand out. Most extensions' objects
//! have no rules, so the table is not complete.

use super::notation::{Table, create, export, made, release, rule};
use crate::Resource::Device;
use crate::handles::rule::size::Size;
use crate::handles::rule::{Kind, Life, Op, Place, Quirk, Rule, Success};

static INSTANCE: Kind = Kind::handle("instance");
static DEVICE: Kind = Kind::handle("logical device");
static MEMORY: Kind = Kind::memory().mapped_as(&MAPPING);
static MAPPING: Kind = Kind::handle("mapping");
static PIPELINE: Kind = Kind::handle("pipeline");
static BUFFER: Kind = Kind::handle("buffer");
static BUFFER_VIEW: Kind = Kind::handle("buffer view");
static IMAGE: Kind = Kind::handle("image");
static IMAGE_VIEW: Kind = Kind::handle("image view");
static SAMPLER: Kind = Kind::handle("sampler");
static FENCE: Kind = Kind::handle("fence");
static SEMAPHORE: Kind = Kind::handle("semaphore");
static EVENT: Kind = Kind::handle("event");
static QUERY_POOL: Kind = Kind::handle("query pool");
static COMMAND_POOL: Kind = Kind::handle("command pool").life(Life::Parent);
static COMMAND_BUFFER: Kind = Kind::handle("command buffer");
static DESCRIPTOR_POOL: Kind = Kind::handle("descriptor pool").life(Life::Parent);
pub(super) static DESCRIPTOR_SET: Kind = Kind::handle("descriptor set");
static SET_LAYOUT: Kind = Kind::handle("descriptor set layout");
static TEMPLATE: Kind = Kind::handle("update template");
static SHADER: Kind = Kind::handle("shader module");
static PIPELINE_CACHE: Kind = Kind::handle("pipeline cache");
static PIPELINE_LAYOUT: Kind = Kind::handle("pipeline layout");
static FRAMEBUFFER: Kind = Kind::handle("framebuffer");
static RENDER_PASS: Kind = Kind::handle("render pass");
static CONVERSION: Kind = Kind::handle("conversion");
static DATA_SLOT: Kind = Kind::handle("private data slot");
static SWAPCHAIN: Kind = Kind::handle("swapchain");
static STRUCTURE: Kind = Kind::handle("acceleration structure");

const fn make(kind: &'static Kind, out: u8, names: &'static str) -> Rule {
    create(kind, out, names).when(Success::NotNegative)
}

const fn destroy(kind: &'static Kind, position: u8, names: &'static str) -> Rule {
    release(kind, position, names).when(Success::Always)
}

pub(super) static TABLE: Table = Table { rules: RULES, no_duty: &[], is_complete: false };

#[rustfmt::skip]
static RULES: &[Rule] = &[
    make(&INSTANCE, 3, "vkCreateInstance"),
    destroy(&INSTANCE, 1, "vkDestroyInstance"),
    make(&DEVICE, 4, "vkCreateDevice"),
    destroy(&DEVICE, 1, "vkDestroyDevice"),
    make(&MEMORY, 4, "vkAllocateMemory").bytes(Device, Size::Field(2, 16)),
    destroy(&MEMORY, 2, "vkFreeMemory"),
    rule(Op::Create(made(&MAPPING, Place::Arg(2))), "vkMapMemory"),
    destroy(&MAPPING, 2, "vkUnmapMemory"),
    rule(Op::Create(made(&MAPPING, Place::Field(2, 24))), "vkMapMemory2 vkMapMemory2KHR"),
    rule(Op::Release(&MAPPING, Place::Field(2, 24)), "vkUnmapMemory2 vkUnmapMemory2KHR"),
    export(3, "vkGetMemoryFdKHR vkGetSemaphoreFdKHR vkGetFenceFdKHR"),
    make(&PIPELINE, 6, "vkCreateComputePipelines vkCreateGraphicsPipelines vkCreateRayTracingPipelinesNV").quirk(Quirk::Array(3)),
    make(&PIPELINE, 7, "vkCreateRayTracingPipelinesKHR").quirk(Quirk::Array(4)),
    destroy(&PIPELINE, 2, "vkDestroyPipeline"),
    make(&BUFFER, 4, "vkCreateBuffer"),
    destroy(&BUFFER, 2, "vkDestroyBuffer"),
    make(&BUFFER_VIEW, 4, "vkCreateBufferView"),
    destroy(&BUFFER_VIEW, 2, "vkDestroyBufferView"),
    make(&IMAGE, 4, "vkCreateImage"),
    destroy(&IMAGE, 2, "vkDestroyImage"),
    make(&IMAGE_VIEW, 4, "vkCreateImageView"),
    destroy(&IMAGE_VIEW, 2, "vkDestroyImageView"),
    make(&SAMPLER, 4, "vkCreateSampler"),
    destroy(&SAMPLER, 2, "vkDestroySampler"),
    make(&FENCE, 4, "vkCreateFence"),
    destroy(&FENCE, 2, "vkDestroyFence"),
    make(&SEMAPHORE, 4, "vkCreateSemaphore"),
    destroy(&SEMAPHORE, 2, "vkDestroySemaphore"),
    make(&EVENT, 4, "vkCreateEvent"),
    destroy(&EVENT, 2, "vkDestroyEvent"),
    make(&QUERY_POOL, 4, "vkCreateQueryPool"),
    destroy(&QUERY_POOL, 2, "vkDestroyQueryPool"),
    make(&COMMAND_POOL, 4, "vkCreateCommandPool"),
    destroy(&COMMAND_POOL, 2, "vkDestroyCommandPool"),
    // Resetting their pool does not free these.
    make(&COMMAND_BUFFER, 3, "vkAllocateCommandBuffers").quirk(Quirk::FromPool(&COMMAND_POOL, 28)),
    rule(Op::ReleaseArray(&COMMAND_BUFFER, 4, 3), "vkFreeCommandBuffers").when(Success::Always),
    make(&DESCRIPTOR_POOL, 4, "vkCreateDescriptorPool"),
    destroy(&DESCRIPTOR_POOL, 2, "vkDestroyDescriptorPool"),
    make(&DESCRIPTOR_SET, 3, "vkAllocateDescriptorSets").quirk(Quirk::FromPool(&DESCRIPTOR_POOL, 24)),
    rule(Op::ReleaseArray(&DESCRIPTOR_SET, 4, 3), "vkFreeDescriptorSets"),
    rule(Op::Empty(&DESCRIPTOR_POOL, 2), "vkResetDescriptorPool"),
    make(&SET_LAYOUT, 4, "vkCreateDescriptorSetLayout"),
    destroy(&SET_LAYOUT, 2, "vkDestroyDescriptorSetLayout"),
    make(&TEMPLATE, 4, "vkCreateDescriptorUpdateTemplate vkCreateDescriptorUpdateTemplateKHR"),
    destroy(&TEMPLATE, 2, "vkDestroyDescriptorUpdateTemplate vkDestroyDescriptorUpdateTemplateKHR"),
    make(&SHADER, 4, "vkCreateShaderModule"),
    destroy(&SHADER, 2, "vkDestroyShaderModule"),
    make(&PIPELINE_CACHE, 4, "vkCreatePipelineCache"),
    destroy(&PIPELINE_CACHE, 2, "vkDestroyPipelineCache"),
    make(&PIPELINE_LAYOUT, 4, "vkCreatePipelineLayout"),
    destroy(&PIPELINE_LAYOUT, 2, "vkDestroyPipelineLayout"),
    make(&FRAMEBUFFER, 4, "vkCreateFramebuffer"),
    destroy(&FRAMEBUFFER, 2, "vkDestroyFramebuffer"),
    make(&RENDER_PASS, 4, "vkCreateRenderPass vkCreateRenderPass2 vkCreateRenderPass2KHR"),
    destroy(&RENDER_PASS, 2, "vkDestroyRenderPass"),
    make(&CONVERSION, 4, "vkCreateSamplerYcbcrConversion vkCreateSamplerYcbcrConversionKHR"),
    destroy(&CONVERSION, 2, "vkDestroySamplerYcbcrConversion vkDestroySamplerYcbcrConversionKHR"),
    make(&DATA_SLOT, 4, "vkCreatePrivateDataSlot vkCreatePrivateDataSlotEXT"),
    destroy(&DATA_SLOT, 2, "vkDestroyPrivateDataSlot vkDestroyPrivateDataSlotEXT"),
    make(&SWAPCHAIN, 4, "vkCreateSwapchainKHR"),
    destroy(&SWAPCHAIN, 2, "vkDestroySwapchainKHR"),
    make(&STRUCTURE, 4, "vkCreateAccelerationStructureKHR vkCreateAccelerationStructureNV"),
    destroy(&STRUCTURE, 2, "vkDestroyAccelerationStructureKHR vkDestroyAccelerationStructureNV"),
];
