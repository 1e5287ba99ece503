export { signKubectl } from '../../shell/run/signed-kubectl.ts';
