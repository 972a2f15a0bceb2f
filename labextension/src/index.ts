/** Wire the parts together, and add the commands. */
import { ILayoutRestorer, JupyterFrontEnd, JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { INotebookTracker } from '@jupyterlab/notebook';
import { ISettingRegistry } from '@jupyterlab/settingregistry';
import { IStatusBar } from '@jupyterlab/statusbar';
import { ITranslator, nullTranslator } from '@jupyterlab/translation';

import { Api } from './api';
import { Cells } from './cells';
import { ISettings, Model } from './model';
import { Notices } from './notice';
import { Panel } from './panel';
import { KernelStatus } from './status';

const PLUGIN_ID = 'jupyter-tfwatch:plugin';

function activate(
  app: JupyterFrontEnd,
  notebooks: INotebookTracker,
  documents: IDocumentManager,
  translator: ITranslator | null,
  registry: ISettingRegistry | null,
  palette: ICommandPalette | null,
  statusBar: IStatusBar | null,
  restorer: ILayoutRestorer | null
): void {
  const trans = (translator ?? nullTranslator).load('jupyter_tfwatch');
  const model = new Model(new Api(app.serviceManager.serverSettings));
  const cells = new Cells(app, model, notebooks, documents, trans);
  const panel = new Panel(model, notebooks, (report, place) => cells.jump(report, place), trans);
  app.shell.add(panel, 'right', { rank: 900 });
  restorer?.add(panel, panel.id);

  const show = (id: string | null, takeFocus = true) => {
    if (!panel.isVisible) {
      app.shell.activateById(panel.id);
    }
    return id ? void panel.showReport(id, takeFocus) : panel.showList();
  };
  new Notices(model, notebooks, cells, show, trans);
  const status = new KernelStatus(model, notebooks, show, trans);
  statusBar?.registerStatusItem(PLUGIN_ID, {
    item: status,
    align: 'left',
    rank: 3,
    isActive: () => model.settings.showStatus && Boolean(status.current?.run),
    activeStateChanged: status.changed
  });

  const add = (name: string, options: Parameters<typeof app.commands.addCommand>[1]) => {
    app.commands.addCommand(`tfwatch:${name}`, options);
    palette?.addItem({ command: `tfwatch:${name}`, category: 'tfwatch' });
  };
  add('list', { label: trans.__('Show Kernel Incidents'), execute: () => show(null) });
  add('latest', {
    label: trans.__('Show the Latest Post-Mortem'),
    execute: async () => show((await model.refresh())[0]?.id ?? null)
  });
  add('live', {
    label: trans.__('Show the Live View of This Kernel'),
    isEnabled: () => Boolean(status.current?.run),
    execute: () => show(status.current?.run ?? null)
  });
  add('copy', {
    label: trans.__('Copy the Post-Mortem as Markdown'),
    isEnabled: () => panel.reportId !== null,
    execute: () => panel.copyAsMarkdown()
  });
  add('save', {
    label: trans.__('Save the Post-Mortem as HTML'),
    isEnabled: () => panel.reportId !== null,
    execute: () => panel.saveAsHtml()
  });
  add('watch-all', {
    label: trans.__('Watch All My Kernels'),
    isToggled: () => model.watchesAll,
    execute: () => panel.setWatchesAll(!model.watchesAll)
  });

  const settingsLoaded = registry?.load(PLUGIN_ID).then(settings => {
    const apply = () => {
      model.settings = { ...model.settings, ...(settings.composite as Partial<ISettings>) };
      model.changed.emit();
    };
    settings.changed.connect(apply);
    apply();
  });
  void Promise.allSettled([app.restored, settingsLoaded]).then(() => model.start());
}

const plugin: JupyterFrontEndPlugin<void> = {
  id: PLUGIN_ID,
  description: 'Shows what killed a kernel, and on which line.',
  autoStart: true,
  requires: [INotebookTracker, IDocumentManager],
  optional: [ITranslator, ISettingRegistry, ICommandPalette, IStatusBar, ILayoutRestorer],
  activate
};

export default plugin;
