/** The list of incidents, with its empty and error states. */
import { TranslationBundle } from '@jupyterlab/translation';

import { IIncident } from './api';
import { Child, button, element, localTime, withCode } from './dom';
import { Model } from './model';

export function errorState(message: string, retry: () => unknown, trans: TranslationBundle) {
  const hint = trans.__(
    'If tfwatch was only just installed, restart the Jupyter server. `tfwatch doctor` checks the installation.'
  );
  const node = element(
    'div',
    'tfw-empty',
    element('h3', '', trans.__('tfwatch could not load this')),
    element('p', '', message),
    element('p', '', ...withCode(hint)),
    button('jp-mod-styled jp-mod-reject', retry, trans.__('Try again'))
  );
  node.setAttribute('role', 'alert');
  return node;
}

function row(incident: IIncident, open: (id: string) => void, trans: TranslationBundle) {
  const details = [
    !incident.fatal && trans.__('survived'),
    incident.path,
    localTime(incident.time)
  ].filter(Boolean);
  const source = incident.location?.source;
  const node = button(
    'tfw-row',
    () => open(incident.id),
    element('span', 'tfw-row-headline', incident.headline),
    source && element('code', '', source),
    element('span', 'tfw-dim', details.join(' · '))
  );
  node.dataset.state = incident.fatal ? 'fatal' : 'survived';
  return element('li', '', node);
}

const MOST_ROWS = 200;

/** `notebook` is a path to show the incidents of, or null for all. */
export function incidentList(
  model: Model,
  notebook: string | null,
  open: (id: string) => void,
  trans: TranslationBundle
): Child {
  if (model.error) {
    return errorState(model.error, () => model.refresh(), trans);
  }
  if (!model.incidents) {
    return element('p', 'tfw-empty', trans.__('Loading…'));
  }
  const shown = model.incidents.filter(each => !notebook || each.path === notebook);
  if (shown.length) {
    const rows = shown.slice(0, MOST_ROWS).map(each => row(each, open, trans));
    const more = trans.__('`tfwatch list` shows the %1 older ones.', shown.length - MOST_ROWS);
    const footer = shown.length > MOST_ROWS && element('li', 'tfw-empty', ...withCode(more));
    return element('ul', 'tfw-list', ...rows, footer);
  }
  const hint = model.watchesAll
    ? trans.__('If a kernel dies, the cause appears here.')
    : trans.__(
        'If a kernel dies, the cause appears here. Run `%load_ext tfwatch` to get the exact line too.'
      );
  return element(
    'div',
    'tfw-empty',
    element(
      'h3',
      '',
      notebook ? trans.__('No incidents in this notebook') : trans.__('No incidents')
    ),
    element('p', '', ...withCode(hint))
  );
}
