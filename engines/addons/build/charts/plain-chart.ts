import type { ModuleFiles } from '../module-files.ts';
import { crdsIn, type ModuleFolder } from '../module-folder.ts';
import { DECLARATIONS_FILE } from '../declarations.ts';
import { ChartError } from './helm-command.ts';
import { LOCK_FILE, lockedChart } from './lock.ts';
import type { ChartSource } from './source.ts';

/** Where the bundle has a published chart, in the module's folder. */
const UNPACKED_FOLDER = 'chart';

/** Gives a module the chart that its `hookline.yaml` names. A published one joins the files, unpacked. */
export async function withPlainChart(
  files: ModuleFiles,
  folder: ModuleFolder,
  source: ChartSource,
): Promise<ModuleFolder> {
  const { dir } = folder;
  const plainChartDir = `${dir}/${'path' in source ? source.path : UNPACKED_FOLDER}`;
  try {
    if (folder.hasChart) {
      throw new ChartError("names a second chart, beside the module's own Chart.yaml or templates/: keep one of them");
    }
    if ('path' in source) {
      if (!files.get(`${plainChartDir}/Chart.yaml`)) throw new ChartError(`${plainChartDir} has no Chart.yaml`);
    } else if (files.get(plainChartDir) || files.under(plainChartDir).length > 0) {
      throw new ChartError(`is unpacked to ${plainChartDir} in the bundle: rename what the project has there`);
    } else {
      const chart = await lockedChart(files, dir, source);
      // Packing has applied it already, and in a folder it would also apply to the subcharts' files.
      const kept = [...chart].filter(([path]) => path !== '.helmignore');
      files.add(kept.map(([path, content]) => [`${plainChartDir}/${path}`, content]));
      // The build that writes it must have the same revision as the next.
      files.remove(`${dir}/${LOCK_FILE}`);
    }
  } catch (error) {
    if (!(error instanceof ChartError)) throw error;
    files.refuse(`${dir}/${DECLARATIONS_FILE}`, error.message, 'chart');
  }
  const crds = [...folder.crds, ...crdsIn(files, plainChartDir)];
  return { ...folder, hasChart: true, hasChartYaml: true, crds, plainChartDir };
}
