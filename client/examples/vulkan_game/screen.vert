#version 450

layout(binding = 0) readonly buffer Particles { vec4 particles[]; };
layout(location = 0) flat out vec2 origin;

// Each instance is a layer: one triangle, over a viewport twice as wide and high as the screen.
void main()
{
    gl_Position = vec4(gl_VertexIndex == 1 ? 1 : -1, gl_VertexIndex == 2 ? 1 : -1, 0, 1);
    origin = particles[gl_InstanceIndex % particles.length()].xy;
}
