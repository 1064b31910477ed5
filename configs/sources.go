package configs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
)

const (
	configFlag     = "config"
	variablePrefix = "MRCTL"
	defaultFile    = "job.yaml"
	defaultWorkDir = ".mrctl"
)

// sources holds what the user said, in each of the places where it can be said.
type sources struct {
	// path is the job file's absolute path, or empty.
	path, currentDir string
	// root is the job file's content: an empty map if there is no file.
	root value
	// The values at the top level. A key is in flags or in variables only if viper chose that one.
	file, variables, flags layer
	problems               *problems
}

// gather reads the job file, the variables and the flags. The default job file
// is left alone if ownCode is true. Faults in single keys are left in problems.
func gather(flags *pflag.FlagSet, ownCode bool) (*sources, error) {
	currentDir, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("finding the current folder: %w", err)
	}
	s := &sources{currentDir: currentDir, variables: layer{}, flags: layer{}, problems: &problems{}}
	s.root = value{Node: &yaml.Node{Kind: yaml.MappingNode}, from: s.source("")}

	settings := viper.New()
	settings.SetEnvPrefix(variablePrefix)
	settings.SetEnvKeyReplacer(strings.NewReplacer("-", "_"))
	settings.AutomaticEnv()
	if err := settings.BindPFlags(flags); err != nil {
		return nil, err
	}
	if name := settings.GetString(configFlag); name != "" || flags.Changed(configFlag) {
		err = s.open(name)
	} else if _, missing := os.Lstat(defaultFile); !ownCode && !errors.Is(missing, fs.ErrNotExist) {
		err = s.open(defaultFile)
	}
	if err != nil {
		return nil, err
	}
	s.file = jobKeys.read(s.root)
	return s, s.choose(settings, flags)
}

// source is one whose paths start at the current folder.
func (s *sources) source(name string) *source { return &source{name, s.currentDir, s.problems} }

func (s *sources) open(name string) error {
	path, err := expand(name)
	if err != nil {
		return fmt.Errorf("the job file's name %q %w", name, err)
	}
	s.path = absolute(s.currentDir, path)
	data, err := readFile(s.path)
	if err != nil {
		return fmt.Errorf("cannot read the job file: %w", err)
	}
	s.root.from = &source{name, filepath.Dir(s.path), s.problems}
	s.root.Node, err = parseDocument(name, data)
	return err
}

// choose has viper pick among each key's flag, variable and place in the file.
// The file's values go in as nodes, whose names and texts viper leaves as they are.
func (s *sources) choose(settings *viper.Viper, flags *pflag.FlagSet) error {
	nodes := map[string]any{}
	for name, v := range s.file {
		nodes[flagName(name)] = v.Node
	}
	if err := settings.MergeConfigMap(nodes); err != nil {
		return err
	}
	for _, k := range jobKeys {
		name := flagName(k.name)
		if k.placeholder == "" || !settings.IsSet(name) {
			continue
		}
		if _, fromFile := settings.Get(name).(*yaml.Node); fromFile {
			continue
		}
		chosen := settings.GetString(name)
		node, origin, into := scalarNode(chosen), variablePrefix+"_"+strings.ToUpper(k.name), s.variables
		if flags.Changed(name) {
			origin, into = "--"+name, s.flags
			if k.repeats {
				node = listNode(flags.Lookup(name).Value.(*flagTexts).texts)
			}
		} else if k.repeats {
			node = listNode(strings.FieldsFunc(chosen, func(r rune) bool { return r == '\n' }))
		}
		into[k.name] = value{Node: node, from: s.source(origin)}
	}
	return nil
}

// addInputs adds the arguments to those of --input.
func (s *sources) addInputs(args []string) {
	if len(args) == 0 {
		return
	}
	all := value{Node: listNode(args), from: s.source("input")}
	hasSwitch := slices.ContainsFunc(jobKeys, func(k key[draft]) bool {
		return k.placeholder == switchPlaceholder && s.flags.has(k.name)
	})
	for _, arg := range args {
		if hasSwitch && (arg == "true" || arg == "false") {
			all.fail("%[1]q would be read as a file; a flag that is on or off takes its value after =, as in --cache=%[1]s", arg)
		} else if absolute(s.currentDir, arg) == s.path && len(args) == 1 {
			all.fail("%[1]q is the job file; arguments are inputs, so write --config %[1]s", arg)
		}
	}
	if s.flags.has("input") {
		all.Content = slices.Concat(s.flags["input"].Content, all.Content)
	}
	s.flags["input"] = all
}
