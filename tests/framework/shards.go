package framework

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// MainInShards is Main for a large suite. It deals the tests out to several processes, each with a Cluster of its own.
// What a test leaves behind makes every later list, scrape and diff on its cluster dearer, so several small clusters
// cost less than one large one. With -run, or under the race detector, there is only one.
func MainInShards(m *testing.M, shards int, config Config) {
	exitOnError(parseFlags())
	switch {
	case testFlag("list") != "":
		m.Run()
	case testFlag("run") != "" || controlplane.Race:
		Main(m, config)
	default:
		exitOnError(runShards(shards))
	}
}

func testFlag(name string) string { return flag.Lookup("test." + name).Value.String() }

// runShards runs this program once for each shard, side by side, and prints the output of each as it ends.
func runShards(shards int) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	listed, err := exec.Command(self, "-test.list=.").Output()
	if err != nil {
		return fmt.Errorf("listing the tests: %w", err)
	}
	names := make([][]string, shards)
	for i, name := range strings.Fields(string(listed)) {
		names[i%shards] = append(names[i%shards], name)
	}
	var running sync.WaitGroup
	errs, inputs := make([]error, shards), testFlag("testlogfile")
	for i := range shards {
		args := slices.Concat([]string{fmt.Sprint("-test.parallel=", parallelTests/shards)}, os.Args[1:],
			[]string{"-test.run=^(" + strings.Join(names[i], "|") + ")$"})
		if inputs != "" {
			args = append(args, fmt.Sprint("-test.testlogfile=", inputs, i))
		}
		running.Go(func() {
			output, err := exec.Command(self, args...).CombinedOutput()
			fmt.Print(string(output))
			errs[i] = err
		})
	}
	running.Wait()
	if err := errors.Join(errs...); err != nil || inputs == "" {
		return err
	}
	return joinInputs(inputs, shards)
}

// joinInputs lists the files and variables that any shard has read, by which `go test` judges a cached result.
func joinInputs(path string, shards int) error {
	header := []byte("# test log\n")
	all := slices.Clone(header)
	for i := range shards {
		read, err := os.ReadFile(fmt.Sprint(path, i))
		if err != nil {
			return err
		}
		all = append(all, bytes.TrimPrefix(read, header)...)
	}
	return os.WriteFile(path, all, 0o600)
}
