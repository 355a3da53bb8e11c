/* wavelift: AMD RDNA2 shader machine code to Vulkan SPIR-V. Generated from the crate wavelift-capi.
 *
 * - A WaveliftStatus is NULL on success, and else an error. Free an error with wavelift_error_free.
 *   A function that returns one checks its pointers. The others take NULL only where they say so.
 *   Every _free takes NULL.
 * - A struct with a `size` can grow. Zero it, and set `size` to its sizeof, whether wavelift reads or fills it.
 * - Text is UTF-8. wavelift keeps none of the caller's pointers after a call.
 * - An object that a function takes as const can be used by several threads at once.
 */
