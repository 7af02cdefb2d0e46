# As ../script.h.
extends SceneTree

var frame: int = 0


func _idle(_delta: float) -> bool:
	OS.delay_msec(400 if frame == 60 or frame == 100 else 5)
	if frame == 40 or frame == 80:
		var deadline: int = OS.get_ticks_msec() + 400
		while OS.get_ticks_msec() < deadline:
			pass
	frame += 1
	if frame == 130:
		quit()
	return false


func _finalize() -> void:
	# The boot splash is one more.
	print("swaps: %d" % (Engine.get_frames_drawn() + 1))
