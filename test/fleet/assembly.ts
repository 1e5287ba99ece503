import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { App } from 'aws-cdk-lib';
import { appSettings } from '../../infra/app-settings.ts';
import { addFleet } from '../../infra/fleet/fleet-app.ts';
import { readJson, resourcesOf } from '../infra/support/assembly.ts';

export const HOME = { account: '111111111111', region: 'eu-west-1' };
export const PIPELINE = {
  repository: 'example/platform',
  connection: `arn:aws:codeconnections:${HOME.region}:${HOME.account}:connection/0a1b2c3d-0000-4000-8000-000000000000`,
};

export const configFile = (config: object) => `export default ${JSON.stringify(config)};`;

/** The standard app, with another config than the project was loaded with, since loading is slow. */
export function fleetApp(project, config: object, context = {}, outdir?: string) {
  const app = new App({
    context: { 'aws:cdk:disable-asset-staging': true, ...context },
    outdir,
    stackTraces: false,
    treeMetadata: false,
    builtinCloudFormationValidation: false,
  });
  const stacks = addFleet(app, { ...project, build: { ...project.build, config } }, appSettings(context));
  return { app, ...stacks };
}

/** Every template of an assembly and its stages, by path. */
export function templatesIn(dir: string) {
  const folders = ['', ...readdirSync(dir).filter((name) => name.startsWith('assembly-'))];
  const paths = folders.flatMap((folder) => readdirSync(join(dir, folder)).map((name) => join(dir, folder, name)));
  return new Map(paths.filter((path) => path.endsWith('.template.json')).map((path) => [path, readJson(path)]));
}

/** The pipeline's stages, each action with the commands and the rights of its CodeBuild project. */
export function pipelineIn(dir: string) {
  const template = readJson(dir, 'HooklinePipeline.template.json');
  const policies = ['AWS::IAM::Policy', 'AWS::IAM::ManagedPolicy'].flatMap((type) => resourcesOf(template, type));
  function withProject(action) {
    const project = template.Resources[action.Configuration?.ProjectName?.Ref]?.Properties;
    if (!project) return action;
    const role = project.ServiceRole['Fn::GetAtt'][0];
    const statements = policies
      .filter(({ Properties }) => Properties.Roles.some(({ Ref }) => Ref === role))
      .flatMap(({ Properties }) => Properties.PolicyDocument.Statement);
    return { ...action, project, statements, commands: JSON.parse(project.Source.BuildSpec).phases.build.commands };
  }
  const [{ Properties }] = resourcesOf(template, 'AWS::CodePipeline::Pipeline');
  const stages = Properties.Stages.map(({ Name, Actions, OnFailure }) => ({
    name: Name,
    actions: Actions.map(withProject),
    onFailure: OnFailure,
  }));
  return { template, stages };
}

/** The ARNs that the statements let a role assume. */
export function assumable(statements) {
  const text = (arn) => arn['Fn::Join']?.[1].map((part) => (part.Ref ? 'aws' : part)).join('') ?? arn;
  return statements
    .filter(({ Action }) => [Action].flat().includes('sts:AssumeRole'))
    .flatMap(({ Resource }) => [Resource].flat().map(text));
}
