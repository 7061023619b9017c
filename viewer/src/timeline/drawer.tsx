/** The panel below the timeline, whose upper edge can be dragged. */

import type { ComponentChildren, VNode } from "preact";
import { useRef } from "preact/hooks";
import { override, settings } from "../state/settings";
import { changeSettings } from "../state/workspace";
import { t } from "../words";

function bounded(height: number): number {
  return Math.round(Math.max(80, Math.min(height, innerHeight - 220)));
}

export function Drawer({ children }: { children: ComponentChildren }): VNode {
  const bottom = useRef<number | undefined>(undefined);
  const height = bounded(settings.panelHeight);
  const grab = (event: PointerEvent) => {
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    bottom.current = event.clientY + height;
  };
  const drop = () => {
    bottom.current = undefined;
    return changeSettings({ panelHeight: height });
  };
  const nudge = ({ key }: KeyboardEvent) => {
    const step = { ArrowUp: 40, ArrowDown: -40 }[key];
    return step && changeSettings({ panelHeight: bounded(height + step) });
  };
  return (
    <>
      <div
        class="splitter"
        role="separator"
        tabIndex={0}
        aria-label={t("Height of the panel")}
        aria-valuenow={height}
        onPointerDown={grab}
        onPointerUp={drop}
        onKeyDown={nudge}
        onPointerMove={({ clientY }) =>
          bottom.current !== undefined &&
          override({ panelHeight: bounded(bottom.current - clientY) })
        }
      />
      <div class="details" style={{ height: `${height}px` }}>
        {children}
      </div>
    </>
  );
}
