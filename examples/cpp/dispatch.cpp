// What an emulator does for one dispatch: recompile the guest's shader, bind what it needs, and run it.
#include <vulkan/vulkan.h>
#include <wavelift.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

// The guest's memory is one host-visible buffer, and its addresses start here.
constexpr uint64_t kBase = 0x20000000;
constexpr uint32_t kBytes = 0x4000, kCode = 0, kTable = 0x1000, kInput = 0x2000, kOutput = 0x3000, kLanes = 64;

// A wave64 that adds the input of the mirrored lane in its row, times s2, to its own.
constexpr std::array<uint32_t, 13> kShader = {
    0xf40c0100, 0xfa000000,  // s_load_dwordx8 s[4:11], s[0:1], 0
    0x34000082,              // v_lshlrev_b32 v0, 2, v0
    0xbf8cc07f,              // s_waitcnt lgkmcnt(0)
    0xe0301000, 0x80010100,  // buffer_load_dword v1, v0, s[4:7], 0 offen
    0x7e0402fa, 0xff014001,  // v_mov_b32_dpp v2, v1 row_mirror
    0xd5430001, 0x04060402,  // v_mad_u32_u24 v1, s2, v2, v1
    0xe0701000, 0x80020100,  // buffer_store_dword v1, v0, s[8:11], 0 offen
    0xbf810000,              // s_endpgm
};

void check(VkResult result) {
    if (result < VK_SUCCESS) throw std::runtime_error("Vulkan failed with " + std::to_string(result));
}

void check(WaveliftError* error) {
    if (error == nullptr) return;
    const std::string message = wavelift_error_message(error);
    wavelift_error_free(error);
    throw std::runtime_error(message);
}

struct Gpu {
    VkInstance instance{};
    VkPhysicalDevice physical{};
    VkDevice device{};
    VkBuffer buffer{};
    std::span<uint32_t> guest;
};

// The first device, with every core feature that it has, and the guest's memory on it.
Gpu openGpu() {
    Gpu gpu;
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo instance{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                        .pApplicationInfo = &application};
    check(vkCreateInstance(&instance, nullptr, &gpu.instance));
    uint32_t count = 1;
    check(vkEnumeratePhysicalDevices(gpu.instance, &count, &gpu.physical));

    VkPhysicalDeviceVulkan13Features v13{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
    VkPhysicalDeviceVulkan12Features v12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .pNext = &v13};
    VkPhysicalDeviceVulkan11Features v11{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, .pNext = &v12};
    VkPhysicalDeviceFeatures2 features{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &v11};
    vkGetPhysicalDeviceFeatures2(gpu.physical, &features);
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
    const VkDeviceCreateInfo device{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                    .pNext = &features,
                                    .queueCreateInfoCount = 1,
                                    .pQueueCreateInfos = &queue};
    check(vkCreateDevice(gpu.physical, &device, nullptr, &gpu.device));

    const VkBufferCreateInfo buffer{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                    .size = kBytes,
                                    .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT};
    check(vkCreateBuffer(gpu.device, &buffer, nullptr, &gpu.buffer));
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(gpu.device, gpu.buffer, &needs);
    VkPhysicalDeviceMemoryProperties kinds{};
    vkGetPhysicalDeviceMemoryProperties(gpu.physical, &kinds);
    VkMemoryAllocateInfo allocate{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = needs.size};
    for (uint32_t index = kinds.memoryTypeCount; index-- > 0;) {
        const bool coherent = (kinds.memoryTypes[index].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0;
        if (coherent && (needs.memoryTypeBits >> index & 1) != 0) allocate.memoryTypeIndex = index;
    }
    VkDeviceMemory memory{};
    void* mapped = nullptr;
    check(vkAllocateMemory(gpu.device, &allocate, nullptr, &memory));
    check(vkBindBufferMemory(gpu.device, gpu.buffer, memory, 0));
    check(vkMapMemory(gpu.device, memory, 0, kBytes, 0, &mapped));
    gpu.guest = {static_cast<uint32_t*>(mapped), kBytes / 4};
    return gpu;
}

size_t readGuest(void* context, uint64_t address, uint32_t* words, size_t count) {
    if (address < kBase || address >= kBase + kBytes) return 0;
    const auto rest = static_cast<Gpu*>(context)->guest.subspan((address - kBase) / 4);
    count = std::min(count, rest.size());
    std::copy_n(rest.begin(), count, words);
    return count;
}

// Makes the pipeline for a module, binds what the draw resolved to, and runs one workgroup.
void run(const Gpu& gpu, const WaveliftModule* module, const WaveliftResolved* resolved) {
    WaveliftModuleInfo info{.size = sizeof(info)};
    check(wavelift_module_info(module, &info));
    std::vector<VkDescriptorSetLayoutBinding> bindings;
    std::vector<VkDescriptorBufferInfo> ranges;
    for (uint32_t index = 0; index < info.binding_count; ++index) {
        WaveliftBinding binding{.size = sizeof(binding)};
        check(wavelift_module_binding(module, resolved, index, &binding));
        if (binding.resource != WAVELIFT_BUFFER) throw std::runtime_error("this example binds only buffers");
        bindings.push_back({binding.binding, static_cast<VkDescriptorType>(binding.descriptor_type), 1,
                            VK_SHADER_STAGE_COMPUTE_BIT, nullptr});
        ranges.push_back({gpu.buffer, binding.address - kBase, binding.bytes});
    }

    VkDescriptorSetLayout setLayout{};
    const VkDescriptorSetLayoutCreateInfo setInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                  .bindingCount = info.binding_count,
                                                  .pBindings = bindings.data()};
    check(vkCreateDescriptorSetLayout(gpu.device, &setInfo, nullptr, &setLayout));
    VkPipelineLayout layout{};
    const VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0, 128};
    const VkPipelineLayoutCreateInfo layoutInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                                .setLayoutCount = 1,
                                                .pSetLayouts = &setLayout,
                                                .pushConstantRangeCount = 1,
                                                .pPushConstantRanges = &pushed};
    check(vkCreatePipelineLayout(gpu.device, &layoutInfo, nullptr, &layout));

    VkPipelineShaderStageCreateInfo stage{.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                          .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                          .pName = "main"};
    const VkShaderModuleCreateInfo code{
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = 4 * info.spirv_words, .pCode = info.spirv};
    check(vkCreateShaderModule(gpu.device, &code, nullptr, &stage.module));
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = info.subgroup_size};
    if (info.subgroup_size != 0) {
        stage.pNext = &subgroup;
    }
    if (info.full_subgroups != 0) {
        stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    }
    VkPipeline pipeline{};
    const VkComputePipelineCreateInfo pipelineInfo{
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .stage = stage, .layout = layout};
    check(vkCreateComputePipelines(gpu.device, VK_NULL_HANDLE, 1, &pipelineInfo, nullptr, &pipeline));

    VkDescriptorPool pool{};
    const std::array<VkDescriptorPoolSize, 2> sizes{
        {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 16}, {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 16}}};
    const VkDescriptorPoolCreateInfo poolInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                              .maxSets = 1,
                                              .poolSizeCount = 2,
                                              .pPoolSizes = sizes.data()};
    check(vkCreateDescriptorPool(gpu.device, &poolInfo, nullptr, &pool));
    VkDescriptorSet set{};
    const VkDescriptorSetAllocateInfo allocate{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                               .descriptorPool = pool,
                                               .descriptorSetCount = 1,
                                               .pSetLayouts = &setLayout};
    check(vkAllocateDescriptorSets(gpu.device, &allocate, &set));
    for (uint32_t index = 0; index < info.binding_count; ++index) {
        const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                         .dstSet = set,
                                         .dstBinding = bindings[index].binding,
                                         .descriptorCount = 1,
                                         .descriptorType = bindings[index].descriptorType,
                                         .pBufferInfo = &ranges[index]};
        vkUpdateDescriptorSets(gpu.device, 1, &write, 0, nullptr);
    }

    VkCommandPool commandPool{};
    const VkCommandPoolCreateInfo commandPoolInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    check(vkCreateCommandPool(gpu.device, &commandPoolInfo, nullptr, &commandPool));
    VkCommandBuffer commands{};
    const VkCommandBufferAllocateInfo commandsInfo{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = commandPool, .commandBufferCount = 1};
    check(vkAllocateCommandBuffers(gpu.device, &commandsInfo, &commands));
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(commands, &begin));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, nullptr);
    size_t count = 0;
    const uint32_t* constants = wavelift_resolved_constants(resolved, &count);
    if (info.pushed_words != 0)
        vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, 4 * info.pushed_words, constants);
    vkCmdDispatch(commands, 1, 1, 1);
    const VkMemoryBarrier toHost{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                 .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                                 .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &toHost, 0,
                         nullptr, 0, nullptr);
    check(vkEndCommandBuffer(commands));

    VkQueue queue{};
    vkGetDeviceQueue(gpu.device, 0, 0, &queue);
    const VkSubmitInfo submit{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    check(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
    check(vkQueueWaitIdle(queue));
}

void dispatch(Gpu& gpu, std::span<const uint32_t> userSgprs) {
    const WaveliftVulkan vulkan{.size = sizeof(vulkan),
                                .get_instance_proc_addr = reinterpret_cast<void*>(vkGetInstanceProcAddr),
                                .instance = gpu.instance,
                                .physical_device = gpu.physical,
                                .wave_size = 64};
    WaveliftHost* host = nullptr;
    check(wavelift_host_from_vulkan(&vulkan, &host));

    // Usual float modes, three user SGPRs, and wave64.
    const WaveliftRegisters registers{.size = sizeof(registers),
                                      .arch = WAVELIFT_GFX1013,
                                      .stage = WAVELIFT_COMPUTE,
                                      .pgm_rsrc1 = 0x2c0000,
                                      .pgm_rsrc2 = 3 << 1,
                                      .compute_num_thread = {kLanes, 1, 1}};
    WaveliftState state{.size = sizeof(state)};
    check(wavelift_state_from_registers(&registers, &state));

    const WaveliftDraw draw{.size = sizeof(draw),
                            .entry = kBase + kCode,
                            .user_sgprs = userSgprs.data(),
                            .user_sgpr_count = userSgprs.size(),
                            .read = readGuest,
                            .context = &gpu};
    WaveliftCompiler* compiler = wavelift_compiler_new(nullptr);
    WaveliftResolved* resolved = wavelift_resolved_new();
    WaveliftShader* shader = nullptr;
    WaveliftModule* module = nullptr;
    check(wavelift_translate(compiler, &draw, &state, nullptr, &shader));
    check(wavelift_resolve(shader, &draw, host, resolved));
    check(wavelift_emit(compiler, shader, &draw, resolved, host, nullptr, nullptr, &module));
    run(gpu, module, resolved);

    wavelift_module_free(module);
    wavelift_shader_free(shader);
    wavelift_resolved_free(resolved);
    wavelift_compiler_free(compiler);
    wavelift_host_free(host);
}

}  // namespace

int main() try {
    Gpu gpu = openGpu();
    const std::array<uint32_t, 8> table = {kBase + kInput,  0, 4 * kLanes, 0x31016fac,
                                           kBase + kOutput, 0, 4 * kLanes, 0x31016fac};
    std::copy(kShader.begin(), kShader.end(), &gpu.guest[kCode / 4]);
    std::copy(table.begin(), table.end(), &gpu.guest[kTable / 4]);
    for (uint32_t lane = 0; lane < kLanes; ++lane) gpu.guest[kInput / 4 + lane] = lane;

    dispatch(gpu, std::array<uint32_t, 3>{kBase + kTable, 0, 100});

    for (uint32_t lane = 0; lane < kLanes; ++lane) {
        if (gpu.guest[kOutput / 4 + lane] != lane + 100 * (lane ^ 15)) throw std::runtime_error("a result is wrong");
    }
    std::puts("all 64 results are right");
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
