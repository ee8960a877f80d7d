// Kept to a few texture reads a pixel, so that a machine with no GPU can run them.

const LIT_VERTEX = `
uniform mat4 view, sunView;
uniform vec3 toSun, sunLight, skyLight, groundLight;
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec3 colour;
layout(location = 3) in vec3 pattern;
out vec3 world, inSun, ambient, direct, texel;

void light(vec3 at, vec3 facing, vec3 tint) {
  world = at;
  texel = pattern;
  gl_Position = view * vec4(at, 1);
  // Looked up a little off the surface, so that it does not shade itself.
  inSun = (sunView * vec4(at + 0.16 * facing, 1)).xyz * 0.5 + 0.5;
  ambient = tint * mix(groundLight, skyLight, 0.5 + 0.5 * facing.y + 0.12 * facing.x);
  direct = tint * sunLight * max(dot(facing, toSun), 0.0);
}`;

const LIT_FRAGMENT = `
uniform vec3 eye, lamp, lampLight;
uniform vec4 fog; // Its colour, and the distance at which it hides all.
uniform highp sampler2DShadow shadows;
in vec3 world, inSun, ambient, direct, texel;
out vec4 pixel;

void finish(vec3 surface) {
  vec2 edge = abs(inSun.xy - 0.5);
  float sun = max(texture(shadows, inSun), clamp(12.0 * max(edge.x, edge.y) - 5.0, 0.0, 1.0));
  vec3 toLamp = lamp - world;
  vec3 light = ambient * (1.0 + lampLight / (1.0 + 0.02 * dot(toLamp, toLamp))) + direct * sun;
  float haze = smoothstep(0.04, 1.0, distance(eye, world) / fog.a);
  pixel = vec4(mix(surface * light, fog.rgb, haze), 1);
}`;

const PLAIN_VERTEX = `${LIT_VERTEX} void main() { light(position, normal, colour); }`;

export const SOLIDS = {
  vertex: PLAIN_VERTEX,
  fragment: `${LIT_FRAGMENT}
uniform highp sampler2DArray materials;
void main() { finish(texture(materials, texel).rgb); }`,
};

export const GROUND = {
  vertex: PLAIN_VERTEX,
  fragment: `${LIT_FRAGMENT}
uniform sampler2D paint, grain, owners;
uniform vec4 regionGrid; // Its lowest corner, and one over its size.
void main() {
  vec3 base = texture(paint, texel.xy).rgb;
  vec2 detail = texture(grain, world.xz / 6.0).rg;
  // Ground that is painted redder than it is green is paved.
  base *= 0.5 + mix(detail.r, detail.g, smoothstep(-0.02, 0.02, base.r - base.g));
  vec4 owner = texture(owners, (world.xz - regionGrid.xy) * regionGrid.zw);
  finish(mix(base, owner.rgb * (0.35 + base.g), 0.17 * owner.a));
}`,
};

export const PARTS = {
  vertex: `${LIT_VERTEX}
layout(location = 4) in mat3 axes;
layout(location = 7) in vec3 origin;
layout(location = 8) in vec4 dye; // Its colour, and how much it shines by itself.
void main() {
  vec3 squares = vec3(dot(axes[0], axes[0]), dot(axes[1], axes[1]), dot(axes[2], axes[2]));
  light(origin + axes * position, normalize(axes * (normal / squares)), dye.rgb);
  ambient = mix(1.15 * ambient, dye.rgb, dye.a);
}`,
  fragment: `${LIT_FRAGMENT} void main() { finish(vec3(1)); }`,
};

export const DEPTH = {
  vertex: `
uniform mat4 sunView;
layout(location = 0) in vec3 position;
void main() { gl_Position = sunView * vec4(position, 1); }`,
  fragment: "void main() {}",
};

export const WATER = {
  vertex: `
uniform mat4 view;
layout(location = 0) in vec4 position; // With the depth of the water.
out vec4 world;
void main() {
  world = position;
  gl_Position = view * vec4(position.xyz, 1);
}`,
  fragment: `
uniform vec3 eye, drift;
uniform vec4 fog;
uniform sampler2D grain;
in vec4 world;
out vec4 pixel;
void main() {
  vec2 at = world.xz;
  float ripple = texture(grain, at / 9.0 + drift.xy).b * texture(grain, at / 13.0 + drift.yz).b;
  float far = distance(eye, world.xyz);
  vec3 water = mix(vec3(0.1, 0.42, 0.55), vec3(0.6, 0.8, 0.92), 0.7 * exp((world.y - eye.y) * 5.0 / far));
  water += 0.25 * smoothstep(0.3, 0.5, ripple);
  float alpha = clamp(0.35 + 0.5 * world.w, 0.0, 0.85);
  pixel = vec4(mix(water, fog.rgb, smoothstep(0.04, 1.0, far / fog.a)), 1) * alpha;
}`,
};

export const SKY = {
  vertex: `
uniform vec3 right, up, forward;
layout(location = 0) in vec2 corner;
out vec3 ray;
void main() {
  ray = forward + corner.x * right + corner.y * up;
  gl_Position = vec4(corner, 1, 1);
}`,
  fragment: `
uniform vec3 toSun, sunLight, zenith, drift;
uniform vec4 fog;
uniform sampler2D grain;
in vec3 ray;
out vec4 pixel;
void main() {
  vec3 way = normalize(ray);
  float height = max(way.y, 0.0);
  vec3 sky = mix(fog.rgb, zenith, 1.0 - exp(-5.0 * height));
  float cloud = texture(grain, 0.12 * way.xz / (height + 0.12) + 0.05 * drift.xz).b;
  sky = mix(sky, fog.rgb * 1.15, smoothstep(0.52, 0.72, cloud) * smoothstep(0.02, 0.16, height));
  // Two ranges of far mountains, the nearer one darker.
  vec2 bearing = normalize(way.xz);
  for (float range = 1.0; range < 3.0; range++) {
    float peak = (textureLod(grain, bearing * 0.3 + 0.37 * range, 0.0).b - 0.25) * 0.3 / range;
    float below = smoothstep(0.0, 0.003, peak - way.y);
    sky = mix(sky, mix(fog.rgb, zenith * 0.75, min(3.4 * range * height, 0.5)), below);
  }
  float sun = max(dot(way, toSun), 0.0);
  sky += sunLight * (0.5 * pow(sun, 24.0) + 3.0 * pow(sun, 900.0));
  pixel = vec4(sky, 1);
}`,
};

export const GLOW = {
  vertex: `
uniform mat4 view;
layout(location = 0) in vec3 position;
layout(location = 1) in vec2 offset; // From the brightest place. At a length of 1 it has faded out.
layout(location = 2) in vec4 colour;
out vec2 spot;
out vec4 tint;
void main() {
  spot = offset;
  tint = colour;
  gl_Position = view * vec4(position, 1);
}`,
  fragment: `
in vec2 spot;
in vec4 tint;
out vec4 pixel;
void main() {
  float strength = max(1.0 - length(spot), 0.0);
  pixel = tint * strength * strength;
}`,
};
