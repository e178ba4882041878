// Package cli holds the commands of the template-operator binary.
package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/cli/internal/version"
	"github.com/templateoperator/template-operator/pkg/render"
)

const (
	workerCommand = "render-worker"
	envPrefix     = "TEMPLATE_OPERATOR_"
)

// kubectl finds a plugin, and the program that completes its arguments, by these names.
const (
	pluginName     = "kubectl-template"
	completionName = "kubectl_complete-template"
)

// As with kubectl, diff keeps the exit code 1 for differences, and fails with 2.
const diffName = "diff"

var errDifferent = errors.New("there are differences")

// Main runs the command line and returns the exit code.
func Main() int {
	program, args := filepath.Base(os.Args[0]), os.Args[1:]
	if program == completionName {
		program, args = pluginName, append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root := rootCommand(program == pluginName, args)
	command, err := root.ExecuteC()
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errDifferent):
		return 1
	}
	screen := terminal.New(os.Stderr)
	screen.Linef("%s %v", screen.Paint(terminal.Red, "Error:"), err)
	if command.Name() == diffName {
		return 2
	}
	return 1
}

func rootCommand(plugin bool, args []string) *cobra.Command {
	root := &cobra.Command{
		Use:           "template-operator",
		Short:         "Stamp Kubernetes resources across tenants",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if plugin {
		root.Use, root.Annotations = pluginName, map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl template"}
	}
	root.SetArgs(args)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	root.AddCommand(&cobra.Command{
		Use:    workerCommand,
		Short:  "Render templates for the process that started this one",
		Hidden: true,
		RunE:   func(*cobra.Command, []string) error { return render.ServeWorker(os.Stdin, os.Stdout) },
	})
	// There are many workers, and none needs the other commands' flags.
	if len(args) > 0 && args[0] == workerCommand {
		return root
	}
	root.AddCommand(renderCommand(), diffCommand(), treeCommand(), buildCommand(), rolloutCommand(), releaseCommand())
	root.AddCommand(managerCommand(), &cobra.Command{
		Use:   "version",
		Short: "Print the version of this program",
		Args:  cobra.NoArgs,
		Run:   func(command *cobra.Command, _ []string) { fmt.Fprintln(command.OutOrStdout(), version.String()) },
	})
	nameExamples(root)
	return root
}

// nameExamples spells each example's "$0" as the user calls this program.
func nameExamples(command *cobra.Command) {
	command.Example = strings.ReplaceAll(command.Example, "$0", command.Root().DisplayName())
	for _, child := range command.Commands() {
		nameExamples(child)
	}
}

// fromEnvironment sets each flag that was not given from its variable, since an OLM Subscription can
// set only those.
func fromEnvironment(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := envPrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value, ok := os.LookupEnv(name); ok && !flag.Changed {
			if err := flags.Set(flag.Name, value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	return errors.Join(errs...)
}
