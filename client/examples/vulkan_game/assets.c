#include "gpu.h"

#include "vulkan_game/glow.frag.h"
#include "vulkan_game/particles.comp.h"
#include "vulkan_game/screen.vert.h"

#define TARGET_FORMAT VK_FORMAT_R8G8B8A8_UNORM
#define SHADER_STAGES (VK_SHADER_STAGE_COMPUTE_BIT | VK_SHADER_STAGE_VERTEX_BIT)

static VkDeviceMemory allocate(struct gpu *gpu, VkMemoryRequirements needs)
{
    VkPhysicalDeviceMemoryProperties types;
    vkGetPhysicalDeviceMemoryProperties(gpu->physical_device, &types);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) ||
           !(types.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT))
        type++;

    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .allocationSize = needs.size,
                                 .memoryTypeIndex = type};
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(gpu->device, &info, NULL, &memory));
    gpu->allocated_bytes += needs.size;
    return memory;
}

static void create_particles(struct gpu *gpu)
{
    VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                 .size = sizeof(float[4]) * 64 * PARTICLE_GROUPS,
                                 .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    VkMemoryRequirements needs;
    CHECK(vkCreateBuffer(gpu->device, &buffer, NULL, &gpu->particles));
    vkGetBufferMemoryRequirements(gpu->device, gpu->particles, &needs);
    gpu->particle_memory = allocate(gpu, needs);
    CHECK(vkBindBufferMemory(gpu->device, gpu->particles, gpu->particle_memory, 0));
}

static void create_target(struct gpu *gpu)
{
    VkImageCreateInfo image = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .imageType = VK_IMAGE_TYPE_2D,
        .format = TARGET_FORMAT,
        .extent = {TARGET_EXTENT.width, TARGET_EXTENT.height, 1},
        .mipLevels = 1,
        .arrayLayers = 1,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
    };
    VkMemoryRequirements needs;
    CHECK(vkCreateImage(gpu->device, &image, NULL, &gpu->target));
    vkGetImageMemoryRequirements(gpu->device, gpu->target, &needs);
    gpu->target_memory = allocate(gpu, needs);
    CHECK(vkBindImageMemory(gpu->device, gpu->target, gpu->target_memory, 0));

    VkImageViewCreateInfo view = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
        .image = gpu->target,
        .viewType = VK_IMAGE_VIEW_TYPE_2D,
        .format = TARGET_FORMAT,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1},
    };
    CHECK(vkCreateImageView(gpu->device, &view, NULL, &gpu->target_view));
}

static void create_render_pass(struct gpu *gpu)
{
    const VkImageLayout layout = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;
    VkRenderPassCreateInfo render_pass = {
        .sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
        .attachmentCount = 1,
        .pAttachments = &(VkAttachmentDescription){.format = TARGET_FORMAT,
                                                   .samples = VK_SAMPLE_COUNT_1_BIT,
                                                   .initialLayout = layout,
                                                   .finalLayout = layout},
        .subpassCount = 1,
        .pSubpasses =
            &(VkSubpassDescription){.colorAttachmentCount = 1,
                                    .pColorAttachments = &(VkAttachmentReference){0, layout}},
    };
    CHECK(vkCreateRenderPass(gpu->device, &render_pass, NULL, &gpu->render_pass));

    VkFramebufferCreateInfo framebuffer = {
        .sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
        .renderPass = gpu->render_pass,
        .attachmentCount = 1,
        .pAttachments = &gpu->target_view,
        .width = TARGET_EXTENT.width,
        .height = TARGET_EXTENT.height,
        .layers = 1,
    };
    CHECK(vkCreateFramebuffer(gpu->device, &framebuffer, NULL, &gpu->framebuffer));
}

static void create_bindings(struct gpu *gpu)
{
    const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutCreateInfo set_layout = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = 1,
        .pBindings = &(VkDescriptorSetLayoutBinding){0, type, 1, SHADER_STAGES, NULL},
    };
    CHECK(vkCreateDescriptorSetLayout(gpu->device, &set_layout, NULL, &gpu->set_layout));

    VkPipelineLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = 1,
        .pSetLayouts = &gpu->set_layout,
        .pushConstantRangeCount = 1,
        .pPushConstantRanges =
            &(VkPushConstantRange){VK_SHADER_STAGE_ALL, 0, sizeof(struct constants)},
    };
    CHECK(vkCreatePipelineLayout(gpu->device, &layout, NULL, &gpu->layout));

    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = 1,
                                       .poolSizeCount = 1,
                                       .pPoolSizes = &(VkDescriptorPoolSize){type, 1}};
    CHECK(vkCreateDescriptorPool(gpu->device, &pool, NULL, &gpu->descriptor_pool));
    VkDescriptorSetAllocateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                       .descriptorPool = gpu->descriptor_pool,
                                       .descriptorSetCount = 1,
                                       .pSetLayouts = &gpu->set_layout};
    CHECK(vkAllocateDescriptorSets(gpu->device, &set, &gpu->set));

    VkWriteDescriptorSet write = {
        .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
        .dstSet = gpu->set,
        .descriptorCount = 1,
        .descriptorType = type,
        .pBufferInfo = &(VkDescriptorBufferInfo){gpu->particles, 0, VK_WHOLE_SIZE},
    };
    vkUpdateDescriptorSets(gpu->device, 1, &write, 0, NULL);
}

/* The caller destroys the module. */
static VkPipelineShaderStageCreateInfo
load_shader(const struct gpu *gpu, VkShaderStageFlagBits stage, const uint32_t *code, size_t size)
{
    VkShaderModuleCreateInfo module = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = code};
    VkPipelineShaderStageCreateInfo shader = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
        .stage = stage,
        .pName = "main",
    };
    CHECK(vkCreateShaderModule(gpu->device, &module, NULL, &shader.module));
    return shader;
}

static void create_compute_pipeline(struct gpu *gpu)
{
    VkComputePipelineCreateInfo pipeline = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage =
            load_shader(gpu, VK_SHADER_STAGE_COMPUTE_BIT, particles_comp, sizeof particles_comp),
        .layout = gpu->layout,
    };
    CHECK(vkCreateComputePipelines(gpu->device, VK_NULL_HANDLE, 1, &pipeline, NULL, &gpu->compute));
    vkDestroyShaderModule(gpu->device, pipeline.stage.module, NULL);
}

static void create_graphics_pipeline(struct gpu *gpu)
{
    VkPipelineShaderStageCreateInfo shaders[] = {
        load_shader(gpu, VK_SHADER_STAGE_VERTEX_BIT, screen_vert, sizeof screen_vert),
        load_shader(gpu, VK_SHADER_STAGE_FRAGMENT_BIT, glow_frag, sizeof glow_frag),
    };
    VkPipelineVertexInputStateCreateInfo vertices = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
    VkPipelineInputAssemblyStateCreateInfo assembly = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
        .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
    VkPipelineViewportStateCreateInfo viewport = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
        .viewportCount = 1,
        .pViewports = &(VkViewport){0, 0, 2 * (float)TARGET_EXTENT.width,
                                    2 * (float)TARGET_EXTENT.height, 0, 1},
        .scissorCount = 1,
        .pScissors = &(VkRect2D){.extent = TARGET_EXTENT}};
    VkPipelineRasterizationStateCreateInfo rasterization = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
    VkPipelineMultisampleStateCreateInfo multisample = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
        .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
    /* Blended, so that no driver can skip the layers underneath. */
    VkPipelineColorBlendAttachmentState blended = {.blendEnable = true,
                                                   .srcColorBlendFactor = VK_BLEND_FACTOR_SRC_ALPHA,
                                                   .dstColorBlendFactor =
                                                       VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
                                                   .colorWriteMask = 0xf};
    VkPipelineColorBlendStateCreateInfo blend = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
        .attachmentCount = 1,
        .pAttachments = &blended};

    VkGraphicsPipelineCreateInfo pipeline = {
        .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
        .stageCount = 2,
        .pStages = shaders,
        .pVertexInputState = &vertices,
        .pInputAssemblyState = &assembly,
        .pViewportState = &viewport,
        .pRasterizationState = &rasterization,
        .pMultisampleState = &multisample,
        .pColorBlendState = &blend,
        .layout = gpu->layout,
        .renderPass = gpu->render_pass,
    };
    CHECK(
        vkCreateGraphicsPipelines(gpu->device, VK_NULL_HANDLE, 1, &pipeline, NULL, &gpu->graphics));
    vkDestroyShaderModule(gpu->device, shaders[0].module, NULL);
    vkDestroyShaderModule(gpu->device, shaders[1].module, NULL);
}

void gpu_load_assets(struct gpu *gpu)
{
    create_particles(gpu);
    create_target(gpu);
    create_render_pass(gpu);
    create_bindings(gpu);
    create_compute_pipeline(gpu);
    create_graphics_pipeline(gpu);
}

void gpu_free_assets(struct gpu *gpu)
{
    vkDestroyPipeline(gpu->device, gpu->graphics, NULL);
    vkDestroyPipeline(gpu->device, gpu->compute, NULL);
    vkDestroyDescriptorPool(gpu->device, gpu->descriptor_pool, NULL);
    vkDestroyPipelineLayout(gpu->device, gpu->layout, NULL);
    vkDestroyDescriptorSetLayout(gpu->device, gpu->set_layout, NULL);
    vkDestroyFramebuffer(gpu->device, gpu->framebuffer, NULL);
    vkDestroyRenderPass(gpu->device, gpu->render_pass, NULL);
    vkDestroyImageView(gpu->device, gpu->target_view, NULL);
    vkDestroyImage(gpu->device, gpu->target, NULL);
    vkDestroyBuffer(gpu->device, gpu->particles, NULL);
    vkFreeMemory(gpu->device, gpu->target_memory, NULL);
    vkFreeMemory(gpu->device, gpu->particle_memory, NULL);
}
