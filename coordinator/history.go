package coordinator

import (
	"github.com/mrctl/mrctl/coordinator/schedule"
	"github.com/mrctl/mrctl/coordinator/store"
	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// recordTask notes a task that is reused, or with no result why it runs.
func (s *stage) recordTask(kind task.Kind, index int, result *store.Record, why string) {
	t := history.Task{Stage: s.Name, Kind: kind, Index: index, Why: why}
	if kind == task.Map {
		t.Input = s.maps[index].Describe()
	}
	if result != nil {
		t.Stats, t.Skipped, t.Reused, t.Why = &result.Stats, result.Skipped, true, ""
	}
	s.noteTask(t)
}

func (s *stage) noteTask(t history.Task) {
	s.tasks[schedule.TaskID{Kind: t.Kind, Index: t.Index}] = t
	s.run.history.Task(t)
}

// recordCommit adds what a task did to its record.
func (s *stage) recordCommit(index int, result *store.Record) {
	t := s.tasks[schedule.TaskID{Kind: result.Kind, Index: index}]
	t.Stats, t.Skipped, t.Reused = &result.Stats, result.Skipped, false
	s.noteTask(t)
}
