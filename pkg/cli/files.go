package cli

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/cli/settings"
	"github.com/templateoperator/template-operator/pkg/kube/yamltext"
)

// bindFiles returns the function that reads what -f names.
func bindFiles(command *cobra.Command) func() ([]*input.Object, error) {
	var files input.Files
	command.Flags().StringArrayVarP(&files.Paths, "filename", "f", nil, "a `file`, a folder, or - for standard input; repeat it for more")
	command.Flags().BoolVarP(&files.Recursive, "recursive", "R", false, "read the folders inside a folder too")
	complete(command, "filename", cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt))
	command.ValidArgsFunction = cobra.NoFileCompletions
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("unexpected argument %q; put -f before each file", args[0])
		}
		return nil
	}
	return func() ([]*input.Object, error) {
		files.Stdin = command.InOrStdin()
		return files.Read()
	}
}

// bindManagerFlags gives a command the manager's limits, and any more of its flags, so that it can
// behave as a manager that was given them.
func bindManagerFlags(command *cobra.Command, more ...string) *settings.Shared {
	options, all := &settings.Shared{}, pflag.NewFlagSet("manager", pflag.ContinueOnError)
	options.Bind(all)
	for _, name := range append(more, "max-objects", "max-rendered-size", "render-timeout", "render-memory",
		"max-chart-size", "max-chart-unpacked-size", "max-index-size", "chart-timeout") {
		command.Flags().AddFlag(all.Lookup(name))
	}
	return options
}

// format is the flag -o.
type format struct{ *choice }

func bindFormat(command *cobra.Command) *format {
	return &format{bindChoice(command, "output", "o", "the `format`: yaml, or json for one List", "yaml", "json")}
}

func (f *format) print(out io.Writer, objects []*unstructured.Unstructured) error {
	items := make([]map[string]any, len(objects))
	for i, u := range objects {
		items[i] = u.Object
	}
	if f.value == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "    ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	}
	for _, item := range items {
		text, err := yamltext.Marshal(item)
		if err == nil {
			_, err = fmt.Fprintf(out, "---\n%s", text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
