export function hash(text: string, seed = 0): number {
  let value = seed;
  for (let i = 0; i < text.length; i++) value = (value * 31 + text.charCodeAt(i)) >>> 0;
  return value;
}
