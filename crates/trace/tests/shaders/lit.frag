#version 450
layout(location = 0) in vec2 uv;
layout(location = 1) in Block { mat2 turn; flat int layer; } block;
layout(location = 0) out vec4 colours[2];
layout(binding = 0) uniform sampler2D albedo;

float shade(float x) {
    if (x < 0.0) discard;
    return fwidth(x);
}

void main() {
    colours[block.layer] = texture(albedo, block.turn * uv) * shade(gl_FragCoord.x);
    colours[1].w = gl_FrontFacing && uv.x > 0.5 ? 1.0 : 0.0;
}
