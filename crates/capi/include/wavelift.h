/* wavelift: AMD RDNA2 shader machine code to Vulkan SPIR-V. Generated from the crate wavelift-capi.
 *
 * - A WaveliftStatus is NULL on success, and else an error. Free an error with wavelift_error_free.
 *   A function that returns one checks its pointers. The others take NULL only where they say so.
 *   Every _free takes NULL.
 * - A struct with a `size` can grow. Zero it, and set `size` to its sizeof, whether wavelift reads or fills it.
 * - Text is UTF-8. wavelift keeps none of the caller's pointers after a call.
 * - An object that a function takes as const can be used by several threads at once.
 */

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A `resource`: a range of guest memory.
#define WAVELIFT_BUFFER 0

// A `resource`: a view of a guest image. With a `format` of 0, bind a null descriptor.
#define WAVELIFT_IMAGE 1

// A `resource`: a sampler.
#define WAVELIFT_SAMPLER 2

// A `resource`: the draw's constants after those that are pushed, padded to a multiple of 16 bytes.
#define WAVELIFT_CONSTANTS 3

// A `resource`: the words of a page table.
#define WAVELIFT_PAGE_TABLE 4

// A `resource`: the words of a descriptor table.
#define WAVELIFT_DESCRIPTOR_TABLE 5

// A `resource`: the views of one `array` that the descriptor table has places for.
#define WAVELIFT_IMAGES 6

// A `resource`: the samplers that the descriptor table has places for.
#define WAVELIFT_SAMPLERS 7

// A `resource`: `bytes` zeros, where the shader reports what it missed.
#define WAVELIFT_MISS_REPORT 8

// A `resource`: the `bytes` of the global data share.
#define WAVELIFT_GDS 9

// An `arch`: Radeon RX 6000.
#define WAVELIFT_GFX1030 0

// An `arch`: LLVM's nearest target to the PS5's GPU.
#define WAVELIFT_GFX1013 1

// A `stage`.
#define WAVELIFT_COMPUTE 0

// A `stage`: the hardware VS stage, or passthrough NGG.
#define WAVELIFT_VERTEX 1

// A `stage`.
#define WAVELIFT_PIXEL 2

// The size of a page.
#define WAVELIFT_PAGE_BYTES 16384

// What kind of failure an error is.
enum WaveliftErrorKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The call is wrong.
    WAVELIFT_ERROR_KIND_ARGUMENT = 1,
    // The guest's code or state is not a valid shader, or is past a limit.
    WAVELIFT_ERROR_KIND_SHADER = 2,
    // The resources of a draw cannot be found.
    WAVELIFT_ERROR_KIND_RESOLVE = 3,
    // The shader was translated for other user SGPRs. Translate it again with this draw's.
    WAVELIFT_ERROR_KIND_STALE = 4,
    // The host lacks something.
    WAVELIFT_ERROR_KIND_HOST = 5,
    // A file cannot be read or written.
    WAVELIFT_ERROR_KIND_FILE = 6,
    // A bug in wavelift.
    WAVELIFT_ERROR_KIND_INTERNAL = 7,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftErrorKind WaveliftErrorKind;
#else
typedef uint32_t WaveliftErrorKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Shaders and modules by their contents. Threads can share it, and processes its folder.
typedef struct WaveliftCache WaveliftCache;

// Working memory. Keep one for each thread.
typedef struct WaveliftCompiler WaveliftCompiler;

// A failure.
typedef struct WaveliftError WaveliftError;

// The capabilities that modules are emitted for. Threads can share one that is no longer changed.
typedef struct WaveliftHost WaveliftHost;

// SPIR-V with its reflection, which threads can share.
typedef struct WaveliftModule WaveliftModule;

// The resources of one draw. Used again for the next, it allocates nothing.
typedef struct WaveliftResolved WaveliftResolved;

// A translated shader, which threads can share.
typedef struct WaveliftShader WaveliftShader;

// Guest pages by their buffer device addresses, and guest descriptors by their places in arrays.
typedef struct WaveliftTables WaveliftTables;

// NULL for success.
typedef struct WaveliftError *WaveliftStatus;

// One run of a shader: where its code is, what it starts with, and the guest's memory.
typedef struct WaveliftDraw {
    // `sizeof(WaveliftDraw)`.
    size_t size;
    // The guest address of the first instruction.
    uint64_t entry;
    // The user SGPRs. Translating reads them only to find a fetch shader.
    const uint32_t *user_sgprs;
    // How many there are.
    size_t user_sgpr_count;
    // Copies up to `count` words from the guest's `address`, and returns how many were readable. wavelift reads
    // ahead, so a short count is normal at the end of a mapping. It must not throw.
    size_t (*read)(void *context, uint64_t address, uint32_t *words, size_t count);
    // Passed to `read`.
    void *context;
} WaveliftDraw;

// All but the code that a translation depends on. `docs/captures.md` explains the fields, and a flag is 0 or 1.
typedef struct WaveliftState {
    size_t size;
    uint32_t arch;
    uint32_t stage;
    uint32_t wave_size;
    uint32_t user_sgpr_count;
    // Compilers usually ask for 0xc0.
    uint32_t float_mode;
    uint32_t ieee_mode;
    uint32_t dx10_clamp;
    uint32_t scratch_bytes;
    // 0 if it is not known.
    uint32_t vgpr_count;
    // The first and the count.
    uint32_t shared_vgprs[2];
    // Compute. Zeros leave it to specialisation constants 0 to 2.
    uint32_t workgroup_size[3];
    uint32_t workgroup_id[3];
    uint32_t workgroup_info;
    uint32_t lds_bytes;
    // Vertex.
    uint32_t ngg;
    uint32_t vs_out_cntl;
    // Pixel.
    uint32_t input_ena;
    uint32_t input_addr;
    uint32_t input_count;
    uint32_t input_cntl[32];
    uint32_t col_format;
    uint32_t z_format;
    uint32_t front_face_all_bits;
} WaveliftState;

// A dispatch, or a triangle list that is not indexed.
typedef struct WaveliftWork {
    size_t size;
    // The compute or the vertex shader. Its reader serves the whole capture.
    const struct WaveliftDraw *draw;
    const struct WaveliftState *state;
    // The pixel shader, or NULL for a dispatch.
    const struct WaveliftDraw *pixel_draw;
    const struct WaveliftState *pixel_state;
    // For a dispatch.
    uint32_t groups[3];
    // For a draw, as in `docs/captures.md`.
    uint32_t width;
    uint32_t height;
    uint32_t vertices;
    uint32_t instances;
    uint32_t targets;
    uint32_t depth;
} WaveliftWork;

// The caller's device, of Vulkan 1.3 or later.
typedef struct WaveliftVulkan {
    // `sizeof(WaveliftVulkan)`.
    size_t size;
    // `vkGetInstanceProcAddr`.
    void *get_instance_proc_addr;
    // A `VkInstance`.
    void *instance;
    // A `VkPhysicalDevice`.
    void *physical_device;
    // The extensions that the device was created with.
    const char *const *extensions;
    // How many there are.
    size_t extension_count;
    // The guest's wave size. Where the device can run subgroups of that size, modules ask for it.
    uint32_t wave_size;
} WaveliftVulkan;

// What a pipeline needs to know about a module.
typedef struct WaveliftModuleInfo {
    // `sizeof(WaveliftModuleInfo)`.
    size_t size;
    // The SPIR-V, which lives as long as the module. Its entry point is `main`.
    const uint32_t *spirv;
    // Its length in words.
    size_t spirv_words;
    // 0 for the per-lane plan, 1 for subgroup and 2 for folded.
    uint32_t plan;
    // The subgroup size that the pipeline must run with. 0 if any will do.
    uint32_t subgroup_size;
    // The number of bindings.
    uint32_t binding_count;
    // How many of the draw's constants, from the first, are pushed at the layout's offset.
    uint32_t pushed_words;
    // Whether it writes through the page table.
    uint32_t writes_pages;
    // The colour targets that it writes, a bit each. The others need a write mask of 0.
    uint32_t color_targets;
    // Whether a compute pipeline must require full subgroups.
    uint32_t full_subgroups;
} WaveliftModuleInfo;

// One binding for one draw. Fields that do not apply are 0, and those without a comment are Vulkan's.
typedef struct WaveliftBinding {
    size_t size;
    uint32_t binding;
    uint32_t descriptor_type;
    // `WAVELIFT_BUFFER` or another of that list.
    uint32_t resource;
    // What the shader does with it.
    uint8_t is_read;
    uint8_t is_written;
    uint8_t is_atomic;
    // Whether an image needs the depth format with the same bytes, or a sampler compares.
    uint8_t compares;
    // The guest's range. A buffer's address meets the host's alignment, and an image's size is that of linear texels.
    uint64_t address;
    uint64_t bytes;
    // The guest's descriptor.
    uint32_t descriptor[8];
    // Views with the same number go in the same `WAVELIFT_IMAGES`.
    uint32_t array;
    uint32_t image_type;
    uint32_t view_type;
    uint32_t format;
    uint32_t components[4];
    uint32_t extent[3];
    uint32_t mip_levels;
    uint32_t array_layers;
    uint32_t samples;
    uint32_t base_mip_level;
    uint32_t level_count;
    uint32_t base_array_layer;
    uint32_t layer_count;
    uint32_t mag_filter;
    uint32_t min_filter;
    uint32_t mipmap_mode;
    uint32_t address_modes[3];
    float mip_lod_bias;
    float min_lod;
    float max_lod;
    float max_anisotropy;
    uint32_t compare_op;
    uint32_t border_color;
    uint32_t reduction_mode;
    uint32_t seamless_cube_map;
} WaveliftBinding;

// A stage's hardware registers, by their names. Those of other stages are ignored.
typedef struct WaveliftRegisters {
    size_t size;
    uint32_t arch;
    uint32_t stage;
    // For NGG, those of the GS stage.
    uint32_t pgm_rsrc1;
    uint32_t pgm_rsrc2;
    uint32_t pgm_rsrc3;
    // `COMPUTE_TMPRING_SIZE` or `SPI_TMPRING_SIZE`.
    uint32_t tmpring_size;
    uint32_t compute_num_thread[3];
    uint32_t compute_dispatch_initiator;
    uint32_t vgt_shader_stages_en;
    uint32_t pa_cl_vs_out_cntl;
    uint32_t spi_ps_input_ena;
    uint32_t spi_ps_input_addr;
    uint32_t spi_ps_in_control;
    uint32_t spi_ps_input_cntl[32];
    uint32_t spi_baryc_cntl;
    uint32_t spi_shader_col_format;
    uint32_t spi_shader_z_format;
} WaveliftRegisters;

// How to translate. NULL is all zeros.
typedef struct WaveliftOptions {
    // `sizeof(WaveliftOptions)`.
    size_t size;
    // Addresses that calls through pointers may go to, beyond the functions that the code refers to.
    const uint64_t *call_targets;
    // How many there are.
    size_t call_target_count;
    // Make the shader one loop over its blocks, whatever its structure.
    uint32_t dispatcher;
    // Add debug information, with the disassembly as the source.
    uint32_t debug_info;
} WaveliftOptions;

// The part of a pipeline layout that one shader may use. NULL is set 0 from binding 0, 128 pushed bytes, and reports.
typedef struct WaveliftLayout {
    // `sizeof(WaveliftLayout)`.
    size_t size;
    // The descriptor set.
    uint32_t set;
    // The first binding.
    uint32_t first_binding;
    // Where its push constants start.
    uint32_t push_offset;
    // The most bytes that it may push. The rest go in a buffer.
    uint32_t push_bytes;
    // Whether a shader that uses the page table or the descriptor table reports what it missed.
    uint32_t report_misses;
} WaveliftLayout;

// The state around a draw's shaders that changes their code. NULL is all zeros.
typedef struct WaveliftPipeline {
    // `sizeof(WaveliftPipeline)`.
    size_t size;
    // Vertex: the state of the pixel shader, or NULL to write every parameter as it is exported.
    const struct WaveliftState *pixel;
    // Vertex: the guest's depth runs from -w to w.
    uint32_t depth_from_minus_one;
    // Vertex: with clipping disabled, the size of a host viewport at the origin that clips nothing. Else zeros.
    uint32_t unclipped_size[2];
    // The guest's `PA_CL_VPORT_XSCALE` and `YSCALE` then, as the bits of floats.
    uint32_t viewport_scale[2];
    // Likewise `PA_CL_VPORT_XOFFSET` and `YOFFSET`.
    uint32_t viewport_offset[2];
    // Pixel: for each target and each of its components, 1 + the exported channel that it takes, or 0 for its own.
    uint8_t target_order[8][4];
    // Pixel: for each target, 0 for floats, 1 for unsigned and 2 for signed integers.
    uint8_t target_type[8];
    // Pixel: `mrt1` is the second source for blending into target 0.
    uint32_t dual_source;
} WaveliftPipeline;

// What to do about the misses in a report. A function may be NULL.
typedef struct WaveliftMissHandler {
    // `sizeof(WaveliftMissHandler)`.
    size_t size;
    // Returns the buffer device address of the guest page at `address`, or 0 to leave it unmapped.
    uint64_t (*page)(void *context, uint64_t address);
    // Puts an image or a sampler in its array and returns its place there, or -1 for one that reads as zeros.
    int32_t (*descriptor)(void *context, const struct WaveliftBinding *wanted);
    // Passed to both.
    void *context;
} WaveliftMissHandler;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Writes a capture of `work` into `folder`, with only the memory that its shaders need.
WaveliftStatus wavelift_write_capture(const struct WaveliftWork *work, const char *folder);

// The kind of `error`, which is not NULL.
WaveliftErrorKind wavelift_error_kind(const struct WaveliftError *error);

// The guest address of the instruction to blame, or 0.
uint64_t wavelift_error_address(const struct WaveliftError *error);

// The address, words, disassembly and cause, in UTF-8. It lives as long as `error`.
const char *wavelift_error_message(const struct WaveliftError *error);

// Frees an error.
void wavelift_error_free(struct WaveliftError *error);

// A desktop GPU with this subgroup size, Vulkan 1.2 and the extensions of current drivers.
struct WaveliftHost *wavelift_host_new(uint32_t subgroup_size);

// All that a device supports with its extensions. Clear each feature that it was created without.
WaveliftStatus wavelift_host_from_vulkan(const struct WaveliftVulkan *vulkan, struct WaveliftHost **host);

// Sets or clears a feature by its name in Vulkan, such as "shaderFloat16".
WaveliftStatus wavelift_host_set_feature(struct WaveliftHost *host, const char *name, bool present);

// With `stable`, keys ignore how buffers are aligned. There are then fewer modules, and each checks its own ranges.
void wavelift_host_set_stable_keys(struct WaveliftHost *host, bool stable);

// Frees a host.
void wavelift_host_free(struct WaveliftHost *host);

// Fills `info`.
WaveliftStatus wavelift_module_info(const struct WaveliftModule *module, struct WaveliftModuleInfo *info);

// Fills `binding` with what goes in the module's binding number `index`, from 0, for a draw with the module's key.
WaveliftStatus wavelift_module_binding(const struct WaveliftModule *module,
                                       const struct WaveliftResolved *resolved,
                                       uint32_t index,
                                       struct WaveliftBinding *binding);

// The whole reflection as JSON, with the features that the module needs. It lives as long as the module.
const char *wavelift_module_reflection(const struct WaveliftModule *module);

// Frees a module.
void wavelift_module_free(struct WaveliftModule *module);

// The SPIR-V of the tessellation control stage, or else the evaluation stage, that draws a rectangle list as patches
// of three vertices. It sets `count` to the length, and copies the words if the `count` that it had is enough.
WaveliftStatus wavelift_rectangle_stage(const struct WaveliftState *pixel,
                                        const struct WaveliftHost *host,
                                        bool control,
                                        uint32_t *words,
                                        size_t *count);

// Fills `state` from the registers that an emulator holds.
WaveliftStatus wavelift_state_from_registers(const struct WaveliftRegisters *registers, struct WaveliftState *state);

// Opens the cache in `folder`, or with NULL one that lives only in memory.
WaveliftStatus wavelift_cache_open(const char *folder, struct WaveliftCache **cache);

// After an upgrade: compiles all that earlier versions stored. An error is the first of those that no longer compile.
WaveliftStatus wavelift_cache_recompile(const struct WaveliftCache *cache);

// Frees a cache. Its compilers and shaders stay usable.
void wavelift_cache_free(struct WaveliftCache *cache);

// A compiler whose shaders go through `cache`, which may be NULL.
struct WaveliftCompiler *wavelift_compiler_new(const struct WaveliftCache *cache);

// Frees a compiler. Its shaders and modules stay usable.
void wavelift_compiler_free(struct WaveliftCompiler *compiler);

// Step 1, once a shader: translates the code that control can reach from `draw->entry`.
WaveliftStatus wavelift_translate(struct WaveliftCompiler *compiler,
                                  const struct WaveliftDraw *draw,
                                  const struct WaveliftState *state,
                                  const struct WaveliftOptions *options,
                                  struct WaveliftShader **shader);

// Frees a shader.
void wavelift_shader_free(struct WaveliftShader *shader);

// Room for the resources of a draw.
struct WaveliftResolved *wavelift_resolved_new(void);

// Frees that room.
void wavelift_resolved_free(struct WaveliftResolved *resolved);

// Step 2, every draw: finds its resources and its key.
WaveliftStatus wavelift_resolve(const struct WaveliftShader *shader,
                                const struct WaveliftDraw *draw,
                                const struct WaveliftHost *host,
                                struct WaveliftResolved *resolved);

// The words of the key, and their `count`. Draws of one shader with equal keys, layouts and pipelines share a module.
const uint64_t *wavelift_resolved_key(const struct WaveliftResolved *resolved, size_t *count);

// The draw's constants, and their `count`. A module says how many are pushed.
const uint32_t *wavelift_resolved_constants(const struct WaveliftResolved *resolved, size_t *count);

// Step 3, once a key: writes the module for `draw`, which was resolved into `resolved`.
WaveliftStatus wavelift_emit(struct WaveliftCompiler *compiler,
                             const struct WaveliftShader *shader,
                             const struct WaveliftDraw *draw,
                             struct WaveliftResolved *resolved,
                             const struct WaveliftHost *host,
                             const struct WaveliftLayout *layout,
                             const struct WaveliftPipeline *pipeline,
                             struct WaveliftModule **module);

// Empty tables.
struct WaveliftTables *wavelift_tables_new(void);

// Frees tables.
void wavelift_tables_free(struct WaveliftTables *tables);

// Maps whole pages at the guest's `address` to the buffer device address `device`, or with 0 unmaps them.
WaveliftStatus wavelift_tables_map(struct WaveliftTables *tables, uint64_t address, uint64_t bytes, uint64_t device);

// Forgets all images and samplers.
void wavelift_tables_clear_descriptors(struct WaveliftTables *tables);

// The contents for `WAVELIFT_PAGE_TABLE`, and their `count`. They live until the tables change.
const uint32_t *wavelift_tables_pages(const struct WaveliftTables *tables, size_t *count);

// Likewise for `WAVELIFT_DESCRIPTOR_TABLE`.
const uint32_t *wavelift_tables_descriptors(const struct WaveliftTables *tables, size_t *count);

// Adds to `tables` what `handler` gives for each miss in the `count` words of a `WAVELIFT_MISS_REPORT`.
//
// It is an error if a wave ended at an indirect branch to code that the translation does not have.
WaveliftStatus wavelift_tables_handle_misses(struct WaveliftTables *tables,
                                             const uint32_t *report,
                                             size_t count,
                                             const struct WaveliftMissHandler *handler);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
