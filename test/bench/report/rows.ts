import { median } from '../results.ts';
import { less, NOT_MEASURED, over, spread, table, typical, type Series, type Unit } from './figures.ts';

export interface Row {
  /** It makes sense by itself, since the list of misses repeats it. */
  readonly work: string;
  readonly unit: Unit;
  readonly ours: Series;
  readonly beside?: readonly [name: string, theirs: Series];
  /** How the two are compared. Default: not at all, so that a limit is one on `ours`. */
  readonly by?: 'ratio' | 'difference';
  readonly limit?: number;
}

export type Figures = Pick<Row, 'ours' | 'beside'>;

export function ratio(work: string, unit: Unit, limit: number | undefined, figures: Figures): Row {
  return { work, unit, by: 'ratio', limit, ...figures };
}

const resultOf = ({ ours, beside, by }: Row) => (by ? (by === 'ratio' ? over : less)(ours, beside![1]) : ours);
const resultUnitOf = ({ by, unit }: Row) => (by === 'ratio' ? '×' : unit);

export const isMissed = (row: Row) => row.limit !== undefined && median(resultOf(row)) > row.limit;

/** `show` is `spread`, or `typical` for the median alone. */
export function rowsTable(rows: readonly Row[], show = spread) {
  const cellsOf = (row: Row) => {
    const [{ work, unit, ours, beside, limit }, result, resultUnit] = [row, resultOf(row), resultUnitOf(row)];
    const verdict = result.length === 0 ? NOT_MEASURED : isMissed(row) ? '**no**' : 'yes';
    return [
      work,
      typical(ours, unit),
      beside ? `${beside[0]} ${typical(beside[1], unit)}` : '',
      show(result, resultUnit),
      ...(limit === undefined ? ['', ''] : [typical([limit], resultUnit), verdict]),
    ];
  };
  return table(['Measure', 'Hookline', 'Compared with', 'Result', 'Target', 'Met'], rows.map(cellsOf));
}

export function missCount(rows: readonly Row[]) {
  const targets = rows.filter((row) => row.limit !== undefined && resultOf(row).length > 0);
  return `Hookline misses ${targets.filter(isMissed).length || 'none'} of the ${targets.length} targets that were measured.`;
}

export function missList(rows: readonly Row[]) {
  const items = rows.filter(isMissed).map((row) => {
    const [result, limit] = [resultOf(row), [row.limit!]].map((series) => typical(series, resultUnitOf(row)));
    const comparison = row.by ? `${row.by === 'ratio' ? '' : ' more than'} the figure for ${row.beside![0]}` : '';
    return `- ${row.work}: **${result}**${comparison}. The target is ${limit}.`;
  });
  return [missCount(rows), '', ...items].join('\n');
}
