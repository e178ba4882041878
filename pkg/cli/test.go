package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/cli/internal/cases"
	"github.com/templateoperator/template-operator/pkg/cli/internal/fixed"
	"github.com/templateoperator/template-operator/pkg/cli/internal/schemas"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/render"
)

// testWorkerName is the hidden command that runs a render worker with fixed random values and a fixed clock. The manager
// has no flag or field that would make it start one.
const testWorkerName = "test-worker"

func testCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "test DIR...",
		Short: "Run the test cases of Templates, without a cluster",
		Long: `Run the cases in every file that ends in .test.yaml, in a folder and below it. Each YAML document is a case:

  name: replicas reach the Deployment
  template: ../template.yaml
  parameters: {replicas: 3}
  expect:
    objects:
      - {kind: Deployment, spec: {replicas: 3}}

A case may also give: version, instance, namespace, cluster, live, chart, kubeVersion, apiVersions.
It may also expect: absent, error, health, healthMessage, outputs, fields, snapshot.
The instance may be an object of the kind that the Template publishes; fields are then those at the root of its status.

Random values and the clock are fixed. Objects are checked against the types of Kubernetes ` + schemas.Version().String() + `, and the CRDs given.
The exit code is 0 if there are cases and all of them pass, and 1 otherwise.`,
		Example: `  # Every case in a repository
  $0 test .

  # Write the snapshots of one file, after a change that was intended
  $0 test tests/web.test.yaml --update`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a folder that has cases, such as . for this one")
			}
			return nil
		},
	}
	runner, options := &cases.Runner{}, bindManagerFlags(command)
	command.Flags().BoolVar(&runner.Update, "update", false, "write the snapshots that are missing or differ")
	command.RunE = func(_ *cobra.Command, paths []string) (err error) {
		if err := options.Check(); err != nil {
			return err
		}
		if runner.Pool, err = options.NewRenderersOf(testWorkerName); err != nil {
			return err
		}
		defer runner.Pool.Close()
		runner.Charts, runner.ChartOptions = charts.NewFetcher(command.Context(), options.Charts), options.Charts
		runner.Out, runner.Warn = terminal.New(command.OutOrStdout()), terminal.New(command.ErrOrStderr()).Warn
		return runner.Run(command.Context(), paths)
	}
	return command
}

func testWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    testWorkerName,
		Short:  "Render templates for the test command that started this process",
		Hidden: true,
		RunE: func(*cobra.Command, []string) error {
			begin, err := fixed.Install()
			if err != nil {
				return err
			}
			return render.ServeTestWorker(os.Stdin, os.Stdout, begin)
		},
	}
}
