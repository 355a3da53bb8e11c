// A short loop that is all stores to variables: the worst case for instrumenting.
float orbit(vec2 c) {
    vec2 z = c;
    float nearest = 4.0;
    for (int i = 0; i < 256 && dot(z, z) < 4.0; i++) {
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
        nearest = min(nearest, dot(z, z));
    }
    return nearest;
}
