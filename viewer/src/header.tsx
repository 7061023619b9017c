/** The tabs and the settings. */

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { report } from "./api/offline";
import { settings } from "./state/settings";
import { go } from "./state/view";
import { changeSettings } from "./state/workspace";
import { currentTab, tabs } from "./tabs";
import { isTyping, KeyList } from "./timeline/keys";
import { Choice, Dialog, IconButton } from "./widgets/controls";
import { t } from "./words";

function moveBetweenTabs(event: KeyboardEvent): void {
  const own = event.target as HTMLElement;
  const next = { ArrowRight: own.nextElementSibling, ArrowLeft: own.previousElementSibling }[
    event.key
  ];
  if (event.altKey || !(next instanceof HTMLElement)) return;
  next.focus();
  next.click();
}

export function Header(): VNode {
  const [showsKeys, setShowsKeys] = useState(false);
  useEffect(() => {
    addEventListener(
      "keydown",
      (event) => event.key === "?" && !report && !isTyping(event) && setShowsKeys(true),
    );
  }, []);
  return (
    <header class="bar">
      {!report && (
        <IconButton
          name={t("Explorer")}
          sign="☰"
          onClick={() => changeSettings({ explorer: !settings.explorer })}
        />
      )}
      <strong>sonde</strong>
      <nav role="tablist" onKeyDown={moveBetweenTabs}>
        {tabs().map((tab) => (
          <button
            key={tab}
            role="tab"
            aria-selected={tab === currentTab()}
            onClick={() => go({ tab })}
          >
            {t(tab)}
          </button>
        ))}
      </nav>
      <div class="grow" />
      <Choice
        name={t("Theme")}
        value={settings.theme}
        onChange={(theme) => changeSettings({ theme })}
        options={[
          ["system", t("System")],
          ["light", t("Light")],
          ["dark", t("Dark")],
        ]}
      />
      <Choice
        name={t("Language")}
        value={settings.language}
        onChange={(language) => changeSettings({ language })}
        options={[
          ["en", "English"],
          ["zh", "中文"],
        ]}
      />
      {!report && <IconButton name={t("Keys")} sign="?" onClick={() => setShowsKeys(true)} />}
      {showsKeys && (
        <Dialog title={t("Keys")} onClose={() => setShowsKeys(false)}>
          <KeyList />
        </Dialog>
      )}
    </header>
  );
}
