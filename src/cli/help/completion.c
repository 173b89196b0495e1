/* completion.c: completion for bash. */
#include "cli/help/help.h"

/* This text follows the generated tables. Where it offers nothing, bash offers file names. */
static const char SCRIPT[] =
    "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local command=quern offers='' is_foreign='' each i\n"
    "    for ((i = 1; i < COMP_CWORD; i++)); do\n"
    "        each=${COMP_WORDS[i]}\n"
    "        if [[ $each == --exec || $command == cap && $each == -- ]]; then\n"
    "            is_foreign=1\n"
    "        elif [[ \" ${valued[$command]-} \" == *\" $each \"* ]]; then\n"
    "            [[ ${COMP_WORDS[++i]} != = ]] || ((++i))\n"
    "        elif [[ $command =~ ^(quern|add)$ && \" $commands \" == *\" $each \"* ]]; then\n"
    "            command=$each\n"
    "        fi\n"
    "    done\n"
    "    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    [[ $word != = ]] || word=\n"
    "    if [[ $is_foreign && $before == -- ]]; then\n"
    "        offers=$(compgen -c -- \"$word\")\n"
    "    elif [[ $is_foreign && \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]]; then\n"
    "        offers=\n"
    "    elif [[ ${choices[$command $before]-} ]]; then\n"
    "        offers=${choices[$command $before]}\n"
    "    elif [[ $before == --device ]]; then\n"
    "        offers='gpu cpu all'\n"
    "    elif [[ \" ${valued[$command]-} \" == *\" $before \"* ]]; then\n"
    "        offers=\n"
    "    elif [[ $word == -* ]]; then\n"
    "        offers=\"${valued[$command]-} ${plain[$command]-}\"\n"
    "    elif [[ $command =~ ^(quern|add)$ ]]; then\n"
    "        offers=$commands\n"
    "    elif [[ $command == bench ]]; then\n"
    "        offers=$benchmarks\n"
    "    fi\n"
    "    mapfile -t COMPREPLY < <(compgen -W \"$offers\" -- \"$word\")\n"
    "}\n"
    "complete -o bashdefault -o default -F _quern quern\n";

static void append_options(GString *script, const Command *command)
{
    const char *name = command ? command->name : "quern";
    g_autoptr(GPtrArray) options = command_options(command);
    g_autoptr(GString) plain = g_string_new(NULL);
    g_autoptr(GString) valued = g_string_new(NULL);
    for (guint i = 0; i < options->len; i++) {
        const QnOption *option = options->pdata[i];
        g_autofree char *word = help_option(&(QnOption){.name = option->name});
        g_string_append_printf(option->placeholder ? valued : plain, " %s%s", word,
                               g_str_equal(option->name, "output") ? " -o" : "");
        g_autofree char *choices =
            option->choices ? g_strjoinv(" ", (char **)option->choices) : NULL;
        if (choices)
            g_string_append_printf(script, "    choices[%s %s]='%s'\n", name, word, choices);
    }
    g_string_append_printf(script, "    plain[%s]='%s'\n    valued[%s]='%s'\n", name, plain->str,
                           name, valued->str);
}

char *bash_completion(void)
{
    GString *script = g_string_new("# Made by quern from its tables of commands and options.\n"
                                   "_quern() {\n"
                                   "    local -A plain valued choices\n");
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) benchmarks = g_string_new(NULL);
    g_autoptr(GArray) commands = help_commands();
    append_options(script, NULL);
    for (guint i = 0; i < commands->len; i++) {
        const Command *command = &g_array_index(commands, Command, i);
        g_string_append_printf(names, " %s", command->name);
        if (command->workload && command->workload->bench.variants)
            g_string_append_printf(benchmarks, " %s", command->name);
        if (command->run)
            append_options(script, command);
    }
    g_string_append_printf(script, "    local commands='%s'\n    local benchmarks='%s'\n%s",
                           names->str, benchmarks->str, SCRIPT);
    return g_string_free(script, FALSE);
}
