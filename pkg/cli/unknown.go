package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// checkSubcommand returns an error if the arguments name a command that does not exist. Below the root, cobra would blame
// that command's flags, or print the help and succeed.
func checkSubcommand(root *cobra.Command, args []string) error {
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		return nil
	}
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd(args...)
	group, rest, _ := root.Find(args) // Its error is the one that is worked out below.
	if group.Name() == "help" {
		group, rest, _ = root.Find(rest)
	}
	if !group.HasSubCommands() {
		return nil
	}
	flags := pflag.NewFlagSet(group.Name(), pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	flags.BoolP("help", "h", false, "")
	_ = flags.Parse(rest) // cobra reports a bad flag.
	if flags.NArg() == 0 {
		return nil
	}
	next := "see " + group.CommandPath() + " --help"
	group.SuggestionsMinimumDistance = 2
	if similar := group.SuggestionsFor(flags.Arg(0)); len(similar) > 0 {
		next = "did you mean " + strings.Join(similar, " or ") + "?"
	}
	return fmt.Errorf("unknown command %q for %q; %s", flags.Arg(0), group.CommandPath(), next)
}
