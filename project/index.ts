export { buildProject, checkProject, type Build } from './build.ts';
export { bundleProgram, bundleWatcher, programChunks, programText, WATCHER_ENTRY } from '../compiler/programs.ts';
export { formatFault, ProjectError, type Fault } from '../compiler/faults.ts';
