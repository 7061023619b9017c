/** Links, lists of choices, fields and dialogs. */

import type { ComponentChildren, JSX, Ref, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { adjust, type Changes, go, href, type Key, view } from "../state/view";
import { t } from "../words";

interface LinkProps {
  to: Changes;
  title?: string;
  class?: string;
  children: ComponentChildren;
}

export function Link({ to, ...rest }: LinkProps): VNode {
  const follow = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(to);
  };
  return <a href={href(to)} onClick={follow} {...rest} />;
}

interface ChoiceProps<Value> {
  name: string;
  options: [Value, string][];
  value: Value;
  onChange: (value: Value) => unknown;
}

export function Choice<Value extends string>({
  name,
  options,
  value,
  onChange,
}: ChoiceProps<Value>): VNode {
  return (
    <select
      aria-label={name}
      title={name}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value as Value)}
    >
      {options.map(([own, text]) => (
        <option key={own} value={own}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** The same as a row of buttons. */
export function Switch<Value extends string>({
  name,
  options,
  value,
  onChange,
}: ChoiceProps<Value>): VNode {
  return (
    <div class="group" role="group" aria-label={name}>
      {options.map(([own, text]) => (
        <button key={own} aria-pressed={own === value} onClick={() => onChange(own)}>
          {text}
        </button>
      ))}
    </div>
  );
}

export function IconButton({
  name,
  sign,
  onClick,
}: {
  name: string;
  sign: string;
  onClick: () => unknown;
}): VNode {
  return (
    <button aria-label={name} title={name} onClick={onClick}>
      {sign}
    </button>
  );
}

interface FieldProps {
  /** Where the view has its text. */
  of: Key;
  name: string;
  size?: number;
  inputRef?: Ref<HTMLInputElement>;
  onEnter?: (isBackward: boolean) => unknown;
}

/** Each edit, from its first letter to Enter or leaving, is one step for Back. */
export function Field({ of, name, size = 24, inputRef, onEnter }: FieldProps): VNode {
  const isEditing = useRef(false);
  const type: JSX.IntrinsicElements["input"]["onInput"] = (event) => {
    (isEditing.current ? adjust : go)({ [of]: event.currentTarget.value });
    isEditing.current = true;
  };
  const press = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.isComposing) return;
    isEditing.current = false;
    onEnter?.(event.shiftKey);
  };
  return (
    <input
      type="search"
      ref={inputRef}
      size={size}
      placeholder={name}
      aria-label={name}
      spellcheck={false}
      value={view[of] ?? ""}
      onInput={type}
      onKeyDown={press}
      onBlur={() => (isEditing.current = false)}
    />
  );
}

export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} onClose={onClose} aria-label={title}>
      <h2>{title}</h2>
      {children}
      <button class="close" aria-label={t("Close")} title={t("Close")} onClick={onClose}>
        ×
      </button>
    </dialog>
  );
}
