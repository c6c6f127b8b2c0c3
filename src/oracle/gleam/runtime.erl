%% Loads and runs one Gleam module after another. runtime.rs gives the protocol.
-module(runtime).
-export([start/0]).

-define(MOST_OUTPUT, (8 bsl 20)).
-define(MOST_WORDS, (32 bsl 20)).

start() ->
    logger:set_primary_config(level, none),
    %% `echo` writes to the process that has this name.
    unregister(standard_error),
    register(standard_error, self()),
    %% The compiler prints when it crashes, which must not get among the replies.
    group_leader(spawn(fun discard_output/0), self()),
    serve(open_port({fd, 0, 1}, [binary, eof, {line, 4096}]), none).

discard_output() ->
    receive {io_request, From, Reply, _} -> From ! {io_reply, Reply, ok} end,
    discard_output().

serve(Port, Module) ->
    receive
        {Port, {data, {eol, Line}}} ->
            {Next, Status, Detail, Output} = answer(string:split(Line, " "), Module),
            Text = unicode:characters_to_binary([Status, $\n, string:replace(Detail, "\n", " ", all), $\n, Output]),
            port_command(Port, [binary:replace(Text, <<0>>, <<"\\0">>, [global]), 0]),
            serve(Port, Next);
        {Port, eof} ->
            halt();
        _FromAnEarlierProgram ->
            serve(Port, Module)
    end.

answer([<<"load">>, File], Earlier) ->
    code:delete(Earlier),
    code:purge(Earlier),
    {ok, Forms} = epp:parse_file(binary_to_list(File), []),
    case compile:forms(with_shared_echo(lists:map(fun with_one_name/1, Forms)), [binary, return_errors, no_spawn_compiler_process]) of
        {ok, Module, Beam} ->
            case code:load_binary(Module, "", Beam) of
                {module, _} -> {Module, "loaded", "", ""};
                {error, Reason} -> {none, "refused", io_lib:format("~tp", [Reason]), ""}
            end;
        {error, [{_, [{_, Reporter, _} | _]} | _], _} when Reporter =:= compile; Reporter =:= beam_validator ->
            {none, "lost", "Erlang's own compiler fails", ""};
        {error, [{_, [{_, Reporter, Error} | _]} | _], _} ->
            {none, "refused", Reporter:format_error(Error), ""}
    end;
answer([<<"run">>, Digits], Module) ->
    Fuel = binary_to_integer(Digits),
    case erlang:function_exported(Module, main, 0) of
        false ->
            {Module, "loaded", "", ""};
        true ->
            Heap = #{size => ?MOST_WORDS, kill => true, error_logger => false},
            Program = spawn_opt(fun() -> exit(run(Module, Fuel)) end, [monitor, {max_heap_size, Heap}]),
            {Status, Detail, Output} = watch(Program, Fuel, <<>>),
            {Module, Status, Detail, Output}
    end;
answer([<<"ready">>], Module) ->
    {Module, "loaded", "", ""}.

%% The fuel is looked at here too, or a program could end between two looks from outside.
run(Module, Fuel) ->
    Ending = run(Module),
    case is_out_of_fuel(self(), Fuel) of
        true -> {"ran-out", "fuel"};
        false -> Ending
    end.

is_out_of_fuel(Process, Fuel) ->
    case process_info(Process, reductions) of
        {reductions, Used} -> Fuel > 0 andalso Used > Fuel;
        undefined -> false
    end.

run(Module) ->
    try Module:main() of
        _ -> {"finished", ""}
    catch
        _:#{gleam_error := Kind} -> {"trapped", atom_to_list(Kind)};
        _:system_limit -> {"ran-out", "memory"};
        _:Reason when is_tuple(Reason) -> {"trapped", io_lib:format("~p", [element(1, Reason)])};
        _:Reason -> {"trapped", io_lib:format("~p", [Reason])}
    end.

watch({Process, Monitor} = Program, Fuel, Output) ->
    receive
        {'DOWN', Monitor, _, _, {Status, Detail}} ->
            {Status, Detail, Output};
        {'DOWN', Monitor, _, _, killed} ->
            {"ran-out", "memory", Output};
        {io_request, Process, Reply, {put_chars, _, Characters}} ->
            Process ! {io_reply, Reply, ok},
            go_on(Program, Fuel, <<Output/binary, (unicode:characters_to_binary(Characters))/binary>>)
    after 5 ->
        go_on(Program, Fuel, Output)
    end.

go_on({Process, _} = Program, Fuel, Output) ->
    case is_out_of_fuel(Process, Fuel) of
        true ->
            exit(Process, kill),
            {"ran-out", "fuel", ""};
        _ when byte_size(Output) > ?MOST_OUTPUT ->
            exit(Process, kill),
            {"ran-out", "room for its output", ""};
        _ ->
            watch(Program, Fuel, Output)
    end.

%% Erlang keeps tables for each name that a module ever had, and copies them at every load.
with_one_name({attribute, Place, module, _}) -> {attribute, Place, module, program};
with_one_name(Form) -> Form.

%% Gleam copies the same functions for `echo` into every module, and they would take most of the time
%% that it takes to compile one. So they are compiled once, and imported.
with_shared_echo(Forms) ->
    case lists:partition(fun is_of_echo/1, Forms) of
        {[], _} ->
            Forms;
        {Functions, Own} ->
            Names = [{Name, Arity} || {function, _, Name, Arity, _} <- Functions],
            erlang:module_loaded(shared_echo) orelse share(Functions, Names),
            {Before, [Declaration | After]} = lists:splitwith(fun(Form) -> element(3, Form) =/= module end, Own),
            Before ++ [Declaration, {attribute, 0, import, {shared_echo, Names}} | After]
    end.

is_of_echo({function, _, Name, _, _}) ->
    lists:prefix("echo@", atom_to_list(Name)) orelse lists:prefix("inspect@", atom_to_list(Name));
is_of_echo(_) ->
    false.

share(Functions, Names) ->
    {ok, _, Beam} = compile:forms([{attribute, 0, module, shared_echo}, {attribute, 0, export, Names} | Functions]),
    {module, _} = code:load_binary(shared_echo, "", Beam).
