/** What all drawings need. */

import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export function useSize<Host extends HTMLElement>(): [RefObject<Host | null>, number, number] {
  const host = useRef<Host>(null);
  const [[width, height], setSize] = useState([0, 0] as [number, number]);
  useLayoutEffect(() => {
    const element = host.current as Host;
    let frame = 0;
    const measure = () => setSize([element.clientWidth, element.clientHeight]);
    // A change of layout inside the observer's own call would be reported as a loop.
    const observer = new ResizeObserver(() => (frame = requestAnimationFrame(measure)));
    observer.observe(element);
    measure();
    return () => {
      observer.disconnect();
      cancelAnimationFrame(frame);
    };
  }, []);
  return [host, width, height];
}

/** Cleared, and scaled to the screen's pixels. */
export function contextOf(
  canvas: HTMLCanvasElement,
  width: number,
  height: number,
): CanvasRenderingContext2D {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  context.textBaseline = "middle";
  return context;
}

export function themeColour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

export function isDark(): boolean {
  return document.documentElement.classList.contains("dark");
}

/** From faint at 0 to strong at 1, on either background. */
export function heat(share: number): string {
  const part = Math.min(1, Math.max(0, share));
  return isDark()
    ? `hsl(${225 - 45 * part} ${35 + 45 * part}% ${24 + 50 * part}%)`
    : `hsl(${200 + 28 * part} 75% ${90 - 62 * part}%)`;
}
