package configs

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// draft is one stage, and the job as that stage sees it, parsed but not yet checked.
type draft struct {
	job   Job
	stage Stage

	inputs         []inputDraft
	reading        task.Reading
	secrets, files []located
	csvFormulas    bool
	stages         []value

	// at is the stage's place in the job file, and given holds the values that won.
	at    value
	given layer
}

var commandKeys = []string{"mapper", "combiner", "reducer"}

// newDraft returns a draft that holds the defaults.
func (s *sources) newDraft(at value) *draft {
	dir := s.root.from.base
	d := &draft{at: at, given: layer{}, job: Job{File: s.path, Dir: dir, WorkDir: filepath.Join(dir, defaultWorkDir)}}
	for _, k := range jobKeys {
		if k.fallback != "" {
			k.set(d, value{Node: scalarNode(k.fallback), from: at.from})
		}
	}
	return d
}

// add lays values over those that the draft has.
func (d *draft) add(layers ...layer) *draft {
	for _, values := range layers {
		switch function, commands := values.has("function"), values.has(commandKeys...); {
		case function && commands:
			values.refuse("a job runs a `function` or commands, not both; remove one", commandKeys...)
		case function:
			d.stage.Mapper, d.stage.Combiner, d.stage.Reducer = nil, nil, nil
		case commands:
			d.stage.Function = ""
		}
		jobKeys.apply(d, values)
		maps.Copy(d.given, values)
	}
	return d
}

// overridden reports whether a flag or a variable gave one of the keys. The
// file's settings that this leaves without effect are then no fault.
func (d *draft) overridden(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return d.given.has(name) && !d.given[name].inFile() })
}

// only returns the values whose keys have one of the scopes.
func (l layer) only(scopes ...scope) layer {
	kept := layer{}
	for _, k := range jobKeys {
		if l.has(k.name) && slices.Contains(scopes, k.scope) {
			kept[k.name] = l[k.name]
		}
	}
	return kept
}

// drafts returns a draft for each stage. The last one has the job's settings.
func (s *sources) drafts() []*draft {
	s.file.refuse("only a stage has a name", "name")
	top := s.newDraft(s.root).add(s.file, s.variables, s.flags)
	if top.stages == nil {
		return []*draft{top}
	}
	drafts := make([]*draft, len(top.stages))
	for i, at := range top.stages {
		at.key = ""
		first, last := i == 0, i == len(drafts)-1
		own := s.readStage(at, first, last)
		overruled := []scope{everyStage, wholeJob}
		if first {
			overruled = append(overruled, firstStage)
		}
		if last {
			overruled = append(overruled, lastStage)
		}
		drafts[i] = s.newDraft(at).add(
			s.file.only(append(overruled, stageShape)...),
			s.variables.only(stageShape), s.flags.only(stageShape),
			own,
			s.variables.only(overruled...), s.flags.only(overruled...))
	}
	return drafts
}

// readStage returns a stage's own values, and reports those that belong elsewhere.
func (s *sources) readStage(at value, first, last bool) layer {
	own := jobKeys.read(at)
	for _, k := range jobKeys {
		switch {
		case !own.has(k.name):
		case k.scope == wholeJob:
			own[k.name].fail("is for the whole job; move it to the top level")
		case k.scope == lastStage && !last:
			own[k.name].fail("only the last stage writes output; move this to the top level")
		case s.file.has(k.name) && (k.scope == lastStage || k.scope == firstStage && first):
			own[k.name].fail("is set twice, here and at the top level on line %d; remove one", s.file[k.name].Line)
		}
	}
	return own
}
