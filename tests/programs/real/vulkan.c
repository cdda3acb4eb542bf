/* Makes fences on a real Vulkan driver, with functions from vkGetDeviceProcAddr. */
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
