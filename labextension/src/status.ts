/** Follow the open notebooks' kernels: the status-bar item, and early warnings. */
import { Notification } from '@jupyterlab/apputils';
import { INotebookTracker, NotebookPanel } from '@jupyterlab/notebook';
import { TranslationBundle } from '@jupyterlab/translation';
import { Poll } from '@lumino/polling';
import { Signal } from '@lumino/signaling';
import { Widget } from '@lumino/widgets';

import { IKernelStatus } from './api';
import { button, element, pulseIcon } from './dom';
import { Model } from './model';

const WARNED_KEY = 'tfwatch:warned:';

export class KernelStatus extends Widget {
  readonly changed = new Signal<KernelStatus, void>(this);
  /** Of the current notebook's kernel. */
  current: IKernelStatus | null = null;

  private readonly label = element('span', '');
  private readonly warnings = new Map<string, string>();
  private readonly control: HTMLButtonElement;

  constructor(
    private readonly model: Model,
    private readonly notebooks: INotebookTracker,
    private readonly showLive: (run: string) => void,
    private readonly trans: TranslationBundle
  ) {
    super();
    const open = () => this.current?.run && showLive(this.current.run);
    this.control = button('tfw-status', open, pulseIcon.element({ tag: 'span' }), this.label);
    this.node.append(this.control);
    const poll = new Poll({
      name: 'tfwatch:kernels',
      factory: () => this.refresh(),
      frequency: { interval: 2000, backoff: false }
    });
    notebooks.currentChanged.connect(() => void poll.refresh());
  }

  private async refresh(): Promise<void> {
    const panels = this.notebooks.filter(() => true);
    const statuses = await Promise.all(panels.map(panel => this.ask(panel)));
    this.current =
      statuses[panels.findIndex(each => each === this.notebooks.currentWidget)] ?? null;
    // A warning about a kernel that has since died would stand beside the notice of its death.
    for (const [toast, run] of this.warnings) {
      if (statuses.some(each => each?.ended === run)) {
        Notification.dismiss(toast);
        this.warnings.delete(toast);
      }
    }
    const { trans, current } = this;
    const state = current?.watched ? trans.__('Watched') : trans.__('Not watched');
    this.label.textContent = current?.ram ? trans.__('%1 · RAM %2', state, current.ram) : state;
    this.control.title = current?.watched
      ? trans.__('tfwatch is watching this kernel. Click for the live view.')
      : trans.__('Run %load_ext tfwatch to record the fatal line. Click for the live view.');
    this.changed.emit();
  }

  private async ask(panel: NotebookPanel): Promise<IKernelStatus | null> {
    const kernel = panel.sessionContext.session?.kernel?.id;
    const status = kernel ? await this.model.api.kernel(kernel, true).catch(() => null) : null;
    const run = status?.run;
    for (const alert of status?.alerts ?? []) {
      // Kept in the tab's storage, so that a reload does not warn again.
      if (
        run &&
        this.model.settings.earlyWarnings &&
        !sessionStorage.getItem(WARNED_KEY + alert.id)
      ) {
        sessionStorage.setItem(WARNED_KEY + alert.id, 'yes');
        const toast = Notification.warning(`${panel.title.label}: ${alert.text}`, {
          autoClose: false,
          actions: [{ label: this.trans.__('Live view'), callback: () => this.showLive(run) }]
        });
        this.warnings.set(toast, run);
      }
    }
    return status;
  }
}
