#version 450
layout(location = 0) in vec4 position;
layout(location = 1) in mat4 model;
layout(location = 5) in dvec3 origin;
layout(location = 2) out mat3 basis;

void main() {
    precise vec4 moved = model * position + vec4(origin, 0);
    for (int i = 0; i < gl_InstanceIndex; i++) moved.xy += moved.yx;
    basis = mat3(model);
    gl_Position = moved;
}
