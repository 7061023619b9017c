/** The page of `sonde view` and of `sonde report --html`. */

import { type FunctionComponent, render, type VNode } from "preact";
import { useErrorBoundary, useLayoutEffect } from "preact/hooks";
import { Unreachable } from "./api/client";
import type { Run } from "./api/state";
import { Explorer } from "./explorer";
import { Header } from "./header";
import { CommunicationPage } from "./pages/communication";
import { LogsPage } from "./pages/logs";
import { MemoryPage } from "./pages/memory";
import { OverviewPage } from "./pages/overview/page";
import { ProfilePage } from "./pages/profile";
import { RecordPage } from "./pages/record";
import { StacksPage } from "./pages/stacks";
import { SummaryPage } from "./pages/summary";
import { RankPanel } from "./panels/rank";
import { SourcePanel } from "./panels/source";
import { changed, useChanges } from "./state/changes";
import { badSettings, settings } from "./state/settings";
import { view } from "./state/view";
import { connect, connection, currentRun, labelOf, pollSoon, workspace } from "./state/workspace";
import { currentTab, type Tab } from "./tabs";
import { Unloaded } from "./timeline/loading";
import { TimelinePage } from "./timeline/page";
import { Empty, Notice } from "./widgets/layout";
import { Toast } from "./widgets/toast";
import { t } from "./words";

const PAGES: Record<Exclude<Tab, "Record">, FunctionComponent<{ run: Run }>> = {
  Overview: OverviewPage,
  Stacks: StacksPage,
  Logs: LogsPage,
  Communication: CommunicationPage,
  Memory: MemoryPage,
  "Flame graph": ProfilePage,
  Timeline: TimelinePage,
  Summary: SummaryPage,
};

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function Content({ run, tab }: { run?: Run; tab?: Tab }): VNode {
  const [error] = useErrorBoundary((thrown) => console.error(thrown)) as [Error?, ...unknown[]];
  if (error) return <Empty>{t("This page cannot be drawn: {0}", error.message)}</Empty>;
  if (tab === "Record" && workspace.recording)
    return <RecordPage recording={workspace.recording} />;
  if (!run || !tab || tab === "Record")
    return (
      <Empty>
        {workspace.runs.length > 0 ? t("That run has been closed.") : t("Nothing is open.")}
      </Empty>
    );
  if ((tab === "Timeline" || tab === "Summary") && run.state !== "ready")
    return <Unloaded run={run} />;
  const Page = PAGES[tab];
  return (
    <>
      <Page run={run} />
      {run.evidence && view.rank && !view.file && <RankPanel run={run} set={view.rank} />}
      {run.evidence && view.file && <SourcePanel run={run} file={view.file} />}
    </>
  );
}

function Banners(): VNode {
  return (
    <div class="banners">
      {connection === "down" && (
        <div class="notice down" role="alert">
          {new Unreachable().message} {t("The page shows what it last had, and keeps trying.")}
        </div>
      )}
      {workspace.settings_error && (
        <Notice>
          {t("Settings are not saved until this is mended: {0}", workspace.settings_error)}
        </Notice>
      )}
      {badSettings.length > 0 && (
        <Notice>
          {t("viewer.json has settings that mean nothing here: {0}", badSettings.join(", "))}
        </Notice>
      )}
    </div>
  );
}

function App(): VNode | null {
  useChanges();
  const [run, tab] = [currentRun(), currentTab()];
  // Canvases read the theme as they are drawn, so it cannot wait for an effect.
  const root = document.documentElement;
  root.classList.toggle(
    "dark",
    settings.theme === "dark" || (settings.theme === "system" && prefersDark.matches),
  );
  if (root.lang !== settings.language) root.lang = settings.language;
  const title = run ? `${labelOf(run)} – sonde` : "sonde";
  useLayoutEffect(() => void (document.title = title), [title]);
  useLayoutEffect(() => void (run && pollSoon(0)), [run?.id]);
  if (connection === "starting") return null;
  return (
    <>
      <Header />
      <Banners />
      {settings.explorer && <Explorer />}
      <main>
        <Content key={`${tab === "Record" || run?.id} ${tab}`} run={run} tab={tab} />
        <Toast />
      </main>
    </>
  );
}

prefersDark.onchange = changed;
connect();
render(
  <App />,
  document.body.appendChild(Object.assign(document.createElement("div"), { id: "app" })),
);
