#version 450
#extension GL_EXT_shader_16bit_storage : require
layout(binding = 0) buffer Data { f16vec4 halves; int16_t shorts[2]; vec4 floats; };

void main() {
    halves = f16vec4(floats);
    shorts[0] = shorts[1];
}
