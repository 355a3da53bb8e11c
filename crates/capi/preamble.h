/* wavelift: AMD RDNA2 shader machine code to Vulkan SPIR-V. Generated from the crate wavelift-capi.
 *
 * - A function that returns a WaveliftError pointer returns NULL on success. Free an error with wavelift_error_free.
 *   Such a function checks its pointers; the others take NULL only where they say so, and every _free does.
 * - A struct with a `size` can grow. Zero it, and set `size` to its sizeof, whether wavelift reads or fills it.
 * - Text is UTF-8. wavelift keeps none of the caller's pointers after a call.
 * - An object that a function takes as const can be used by several threads at once.
 */
