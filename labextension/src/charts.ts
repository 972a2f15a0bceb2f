/** Choose among the charts that the server drew. */
import { TranslationBundle } from '@jupyterlab/translation';

import { IChart } from './api';
import { element, redraw, toggle } from './dom';

export class ChartView {
  readonly node = element('section', 'tfw-charts');
  private charts: IChart[] = [];
  private resource: IChart['resource'] | null = null;
  private span: IChart['span'] = 'run';

  constructor(private readonly trans: TranslationBundle) {}

  show(charts: IChart[]): HTMLElement | null {
    this.charts = charts;
    this.draw();
    return charts.length ? this.node : null;
  }

  private draw(): void {
    const trans = this.trans;
    const resource = this.resource ?? this.charts[0]?.resource;
    const chart = this.charts.find(each => each.resource === resource && each.span === this.span);
    const resources = { ram: trans.__('RAM'), gpu: trans.__('GPU'), threads: trans.__('Threads') };
    const spans = { run: trans.__('Whole run'), recent: trans.__('Last seconds') };

    const picture = element('div', 'tfw-chart');
    // The server draws these from numbers alone.
    picture.innerHTML = chart?.svg ?? '';
    const summary = picture.firstElementChild?.getAttribute('aria-label') ?? '';
    const readout = element('div', 'tfw-readout', summary);
    picture.addEventListener('mouseover', event => {
      const column = (event.target as Element).closest('.tfw-hover');
      readout.textContent = column?.textContent ?? summary;
    });
    picture.addEventListener('mouseleave', () => (readout.textContent = summary));

    const resourceToggles = [...new Set(this.charts.map(each => each.resource))].map(each =>
      toggle(resources[each], each === resource, () => {
        this.resource = each;
        this.draw();
      })
    );
    const spanToggles = (['run', 'recent'] as const).map(each =>
      toggle(spans[each], each === this.span, () => {
        this.span = each;
        this.draw();
      })
    );
    const choices = element(
      'div',
      'tfw-choices',
      element('span', '', ...resourceToggles),
      element('span', '', ...spanToggles)
    );
    redraw(this.node, choices, picture, readout);
  }
}
