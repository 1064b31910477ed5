package configs

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// AddFlags adds --config, and a flag for each plain top-level key. They are for Load.
func AddFlags(flags *pflag.FlagSet) { addFlags(flags, jobKeys.names()...) }

// AddCodeFlags adds --config, --function and --image. They are for LoadCode.
func AddCodeFlags(flags *pflag.FlagSet) { addFlags(flags, "function", "image") }

// AddWorkDirFlags adds --config and --work-dir. They are for WorkDir and LocalDir.
func AddWorkDirFlags(flags *pflag.FlagSet) { addFlags(flags, "work_dir") }

func addFlags(flags *pflag.FlagSet, names ...string) {
	flags.StringP(configFlag, "c", "", "job `FILE` (default "+defaultFile+", if there is one)")
	for _, k := range jobKeys {
		switch {
		case k.placeholder == "" || !slices.Contains(names, k.name):
		case k.placeholder == switchPlaceholder:
			flags.Bool(flagName(k.name), false, k.describe())
		case k.repeats:
			k.help += "; repeatable"
			fallthrough
		default:
			flags.Var(&flagTexts{placeholder: k.placeholder}, flagName(k.name), k.describe())
		}
	}
}

func flagName(key string) string { return strings.ReplaceAll(key, "_", "-") }

// flagTexts keeps each use of a flag as it was typed. It refuses none, as pflag would quote it in the error.
type flagTexts struct {
	placeholder string
	texts       []string
}

func (f *flagTexts) Type() string { return f.placeholder }

func (f *flagTexts) Set(text string) error {
	f.texts = append(f.texts, text)
	return nil
}

// String is the last use.
func (f *flagTexts) String() string {
	if len(f.texts) == 0 {
		return ""
	}
	return f.texts[len(f.texts)-1]
}

// Uses returns the text of each use of a flag that was given.
func Uses(flag *pflag.Flag) []string {
	if f, ok := flag.Value.(*flagTexts); ok {
		return f.texts
	}
	return []string{flag.Value.String()}
}
