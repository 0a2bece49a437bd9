specfold_layer(runtime
  background.cpp device.cpp
  checks/checked_launch.cpp checks/race_detector.cpp checks/regions.cpp checks/report.cpp
  memory/quarantine.cpp profile/recording.cpp
  commands/box.cpp commands/command.cpp commands/event.cpp commands/host_event.cpp
  commands/in_flight.cpp commands/lane.cpp commands/lifetime.cpp commands/out_of_order.cpp
  commands/queue.cpp
  commands/schedule.cpp commands/transfer.cpp commands/waiting.cpp commands/workers.cpp
  images/color.cpp images/commands.cpp images/image.cpp launch/images.cpp
  launch/arguments.cpp launch/code_cache.cpp launch/fold_parameters.cpp launch/geometry.cpp
  launch/bundle.cpp launch/kernel.cpp launch/limits.cpp launch/pieces.cpp launch/specialization.cpp
  launch/submit.cpp launch/variables.cpp
  variants/contest.cpp variants/duel.cpp variants/entrant.cpp
  variants/meter.cpp variants/record.cpp variants/scalars.cpp
  memory/borrow.cpp memory/memory.cpp memory/table.cpp)
