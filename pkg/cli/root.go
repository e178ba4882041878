// Package cli holds the commands of the template-operator binary.
package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/cli/internal/version"
	"github.com/templateoperator/template-operator/pkg/cli/settings"
	"github.com/templateoperator/template-operator/pkg/render"
)

// kubectl finds a plugin, and the program that completes its arguments, by these names.
const (
	pluginName     = "kubectl-template"
	completionName = "kubectl_complete-template"
)

// As with kubectl, diff keeps the exit code 1 for differences, and fails with 2.
const diffName = "diff"

var errDifferent = errors.New("there are differences")

// Main runs the command line and returns the exit code. The manager's command is passed in, because
// nothing under pkg imports a controller.
func Main(managerCommand func() *cobra.Command) int {
	program, args := filepath.Base(os.Args[0]), os.Args[1:]
	if program == completionName {
		program, args = pluginName, append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root := rootCommand(program == pluginName, args, managerCommand)
	command, err := root, checkSubcommand(root, args)
	if err == nil {
		command, err = root.ExecuteC()
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errDifferent):
		return 1
	}
	screen := terminal.New(os.Stderr)
	// An error may quote a file, such as the name of an unknown field.
	lines := strings.Split(strings.ReplaceAll(err.Error(), "\t", "    "), "\n")
	for i, line := range lines {
		lines[i] = terminal.Printable(line)
	}
	screen.Linef("%s %s", screen.Paint(terminal.Red, "Error:"), strings.Join(lines, "\n"))
	if command.Name() == diffName {
		return 2
	}
	return 1
}

func rootCommand(plugin bool, args []string, managerCommand func() *cobra.Command) *cobra.Command {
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
		Use:    settings.WorkerCommand,
		Short:  "Render templates for the process that started this one",
		Hidden: true,
		RunE:   func(*cobra.Command, []string) error { return render.ServeWorker(os.Stdin, os.Stdout) },
	})
	// There are many workers, and none needs the other commands' flags.
	if len(args) > 0 && args[0] == settings.WorkerCommand {
		return root
	}
	root.AddCommand(renderCommand(), diffCommand(), treeCommand(), buildCommand(), rolloutCommand(), releaseCommand())
	root.AddCommand(listCommand(), explainCommand())
	root.AddCommand(testCommand(), testWorkerCommand())
	root.AddCommand(managerCommand(), &cobra.Command{
		Use:   "version",
		Short: "Print the version of this program",
		Args:  cobra.NoArgs,
		Run:   func(command *cobra.Command, _ []string) { fmt.Fprintln(command.OutOrStdout(), version.String()) },
	})
	nameExamples(root)
	return root
}

// nameExamples replaces "$0" in each example with the name by which the user calls this program.
func nameExamples(command *cobra.Command) {
	command.Example = strings.ReplaceAll(command.Example, "$0", command.Root().DisplayName())
	for _, child := range command.Commands() {
		nameExamples(child)
	}
}
