package command

func clientLoadInfo(s *Session, r *report) {
	buffers := s.Engine.Buffers()
	r.add("client_recent_max_input_buffer", buffers.LargestInputBytes)
	r.add("client_recent_max_output_buffer", buffers.LargestOutputBytes)
	r.add("watching_clients", s.Engine.Stats.Watching.Load())
	r.add("clients_in_timeout_table", s.Engine.Stats.BlockedWithTimeout.Load())
}

func bufferMemoryInfo(s *Session, r *report) {
	r.add("mem_clients_normal", s.Engine.Buffers().TotalBytes)
	r.add("mem_aof_buffer", s.Engine.DiskStatus().Log.PendingBytes)
}
