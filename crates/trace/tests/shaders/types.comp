#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_buffer_reference : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int COUNT = 3;
layout(buffer_reference) buffer Node;
layout(buffer_reference) buffer Node { Node next; int value; };
struct Mixed { bool flag; i8vec2 bytes; f16vec3 halves; int64_t wide; dvec2 doubles; mat2x3 matrix; };
layout(binding = 0) buffer Data { Node head; uint counter; float values[]; };
layout(binding = 1, r32ui) uniform uimage2D image;
shared float huge[4000];

float first(float list[COUNT]) { return list[0]; }

void main() {
    Mixed mixed = Mixed(true, i8vec2(-1), f16vec3(0.5), -5l, dvec2(values[0]), mat2x3(1));
    float copy[4000] = huge;
    float sized[COUNT];
    sized[1] = 2.0;
    for (Node node = head; node.value != 0; node = node.next) node.value = subgroupAdd(node.value);
    switch (atomicAdd(counter, 1)) {
    case 1: imageStore(image, ivec2(1, 2), uvec4(3));
    case 40: imageAtomicMax(image, ivec2(counter), 3u); break;
    default: values[counter] = copy[counter] + first(sized) + float(mixed.doubles.x);
    }
    barrier();
}
