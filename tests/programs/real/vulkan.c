/* Makes fences on a real Vulkan driver, with functions from vkGetDeviceProcAddr, and uses its pools. */
#include "cycles.h"
#include <vulkan/vulkan.h>

static VkInstance instance;
static VkDevice device;

#define OF_INSTANCE(name) ((PFN_##name)vkGetInstanceProcAddr(instance, #name))
#define OF_DEVICE(name) ((PFN_##name)OF_INSTANCE(vkGetDeviceProcAddr)(device, #name))

CYCLE(start) {
    VkInstanceCreateInfo about_instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    VkDeviceQueueCreateInfo about_queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueCount = 1,
                                           .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo about_device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                       .queueCreateInfoCount = 1,
                                       .pQueueCreateInfos = &about_queue};
    VkPhysicalDevice physical;
    OK(vkCreateInstance(&about_instance, NULL, &instance));
    OK(OF_INSTANCE(vkEnumeratePhysicalDevices)(instance, &(uint32_t){1}, &physical));
    OK(OF_INSTANCE(vkCreateDevice)(physical, &about_device, NULL, &device));
}

static VkFence make_fence(void) {
    VkFenceCreateInfo about_fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkFence made;
    OK(OF_DEVICE(vkCreateFence)(device, &about_fence, NULL, &made));
    return made;
}

CYCLE(fence) { OF_DEVICE(vkDestroyFence)(device, make_fence(), NULL); }
CYCLE(forget_fence) { make_fence(); }

static VkCommandPool command_pool;
static VkDescriptorPool descriptor_pool;
static VkDescriptorSetLayout layout;

CYCLE(open_pools) {
    VkCommandPoolCreateInfo about_commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    VkDescriptorSetLayoutCreateInfo about_layout = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO};
    VkDescriptorPoolCreateInfo about_sets = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
        .flags = VK_DESCRIPTOR_POOL_CREATE_FREE_DESCRIPTOR_SET_BIT,
        .maxSets = 1000};
    OK(vkCreateCommandPool(device, &about_commands, NULL, &command_pool));
    OK(vkCreateDescriptorSetLayout(device, &about_layout, NULL, &layout));
    OK(vkCreateDescriptorPool(device, &about_sets, NULL, &descriptor_pool));
}

CYCLE(close_pools) {
    vkDestroyCommandPool(device, command_pool, NULL);
    vkDestroyDescriptorPool(device, descriptor_pool, NULL);
    vkDestroyDescriptorSetLayout(device, layout, NULL);
}

static VkCommandBuffer commands[2];
static VkDescriptorSet sets[2];

/* Resetting a command pool does not free its buffers. */
CYCLE(forget_commands) {
    VkCommandBufferAllocateInfo about = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = command_pool,
                                         .commandBufferCount = 2};
    VkCommandBufferBeginInfo beginning = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    OK(vkResetCommandPool(device, command_pool, 0));
    OK(vkAllocateCommandBuffers(device, &about, commands));
    OK(vkBeginCommandBuffer(commands[0], &beginning) || vkEndCommandBuffer(commands[0]));
}

CYCLE(forget_sets) {
    VkDescriptorSetAllocateInfo about = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = descriptor_pool,
                                         .descriptorSetCount = 2,
                                         .pSetLayouts = (VkDescriptorSetLayout[]){layout, layout}};
    OK(vkAllocateDescriptorSets(device, &about, sets));
}

CYCLE(free_each) {
    forget_commands();
    forget_sets();
    vkFreeCommandBuffers(device, command_pool, 2, commands);
    OK(vkFreeDescriptorSets(device, descriptor_pool, 2, sets));
}

CYCLE(reset_sets) {
    forget_sets();
    OK(vkResetDescriptorPool(device, descriptor_pool, 0));
}

CYCLE(pools_for_a_frame) {
    open_pools();
    forget_commands();
    forget_sets();
    close_pools();
}
