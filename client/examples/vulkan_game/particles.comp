#version 450

layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer Particles { vec4 particles[]; };
layout(push_constant) uniform Constants { uint steps; float time; };

void main()
{
    vec4 particle = vec4(gl_GlobalInvocationID.x, time, 0, 1);
    for (uint i = 0; i < steps; i++)
        particle += sin(particle.yzwx);
    particles[gl_GlobalInvocationID.x] = particle;
}
