#version 450

layout(push_constant) uniform Constants { uint steps; float time; };
layout(location = 0) flat in vec2 origin;
layout(location = 0) out vec4 color;

void main()
{
    vec2 point = gl_FragCoord.xy / 64 + origin;
    for (uint i = 0; i < steps; i++)
        point += sin(point.yx + time);
    color = vec4(fract(point), 0.5, 0.25);
}
